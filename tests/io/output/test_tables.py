import csv
import io
import json

import numpy as np
import pytest

from phonclass.io import TABLE_FORMATS, TableWriter

LABELS = ["", "ʃ", 'a,"b', "=", "ã", "a rather long one"]
COLUMNS = ["time", "label", *(f"p({label})" for label in LABELS)]


def written(columns, format, write):
    stream = io.StringIO()
    writer = TableWriter(stream, columns, format)
    write(writer)
    writer.close()
    return stream.getvalue()


@pytest.fixture
def steps():
    random = np.random.default_rng(0)
    values = random.dirichlet(np.ones(len(LABELS)), 5000)
    values[0] = [1, 0, 0, 0, 1e-300, 0.9999996]
    return np.linspace(0, 12345, 5000), values.argmax(1), values


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_steps_are_written_as_rows_are(steps, format):
    times, choices, values = steps
    rows = [(t, LABELS[c], *v) for t, c, v in zip(times, choices, values, strict=True)]
    bulk = written(COLUMNS, format, lambda x: x.write_steps(times, LABELS, choices, values))
    assert bulk.split("\n") == written(COLUMNS, format, lambda x: x.write_rows(rows)).split("\n")


def test_unusual_values_are_valid_json():
    step = np.array([-0.5]), ["a"], np.array([0]), np.array([[np.nan]])
    text = written(["time", "label", "p(a)"], "jsonl", lambda x: x.write_steps(*step))
    assert json.loads(text) == {"time": -0.5, "label": "a", "p(a)": None}


def test_a_header_with_no_rows():
    assert written(["time", "symbol"], "csv", lambda x: None) == "time,symbol\n"


def test_a_spreadsheet_sees_no_formula():
    rows = [("=", "@", "-t", "+x", "'=", "'a", -1.0, None)]
    text = written(list("abcdefgh"), "csv", lambda x: x.write_rows(rows)).splitlines()[1]
    assert next(csv.reader([text])) == ["'=", "'@", "'-t", "'+x", "''=", "'a", "-1.000000", ""]


def test_the_table_is_aligned_and_shows_control_characters():
    rows = [("[ah]", 1), ("a\u0303", 20), ("\x1b[2J\n", 300)]
    assert written(["label", "count"], "table", lambda x: x.write_rows(rows)).splitlines() == [
        "label         count",
        "[ah]              1",
        "a\u0303                20",
        "\\x1b[2J\\n       300",
    ]
