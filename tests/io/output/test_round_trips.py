"""What is written reads back unchanged, here and in Praat."""

import io
import re
import shutil
import subprocess

import numpy as np
import parselmouth
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from phonclass.errors import PhonclassError
from phonclass.io import (
    SUFFIXES,
    TABLE_FORMATS,
    TableWriter,
    clean_label,
    format_intervals,
    read_labels,
    read_symbols,
)
from phonclass.io.labels.formats import read_tiers
from phonclass.timing import Grid, Interval

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)

AWKWARD = ["'", "'=", "''-t", '"a"', "a^b-c+d=e", "a[2]", "\\101", "1.5", "a 1.5", "#", ".", "///"]
letters = st.sampled_from("aʃã\"'\\=@-+,;#![]. \t\n0") | st.characters(exclude_categories=["C"])
labels = (st.text(letters, max_size=5) | st.sampled_from(AWKWARD)).map(clean_label).filter(bool)


@st.composite
def tiers(draw):
    intervals, micros = [], 0
    for label in draw(st.lists(labels, min_size=1, max_size=6)):
        start = micros + draw(st.sampled_from([0, 0, 1, 250_000]))
        micros = start + draw(st.integers(5000, 10**7))
        intervals.append(Interval(start / 1e6, micros / 1e6, label))
    return intervals


@pytest.mark.parametrize("format", ["textgrid", "lab", "ctm", "audacity"])
@seeded
@given(intervals=tiers())
def test_label_formats(write, format, intervals):
    unfit = {"ctm": r"\s", "audacity": r'[\t\n]|^"([^"]|"")*"$'}.get(format)
    arguments = {"name": "my speaker/x", "duration": intervals[-1].end + 1}
    if unfit and any(re.search(unfit, each.label) for each in intervals):
        with pytest.raises(PhonclassError, match="cannot hold the label"):
            format_intervals(format, intervals, **arguments)
    else:
        path = write("x" + SUFFIXES[format], format_intervals(format, intervals, **arguments))
        assert read_labels(path, utterance="my speaker/x.wav") == intervals


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@seeded
@given(intervals=tiers(), name=labels)
def test_tables(write, format, intervals, name):
    stream = io.StringIO()
    writer = TableWriter(
        stream, ["file", "start", "end", "reference", "label", "posterior"], format
    )
    writer.write_rows((name, start, end, None, label, 0.5) for start, end, label in intervals)
    writer.write_rows([("other", 0.0, 1.0, "a", "b", 0.5)])
    assert read_labels(write(f"x.{format}", stream.getvalue()), utterance=name) == intervals


@pytest.mark.parametrize("format", TABLE_FORMATS)
@seeded
@given(
    symbols=st.lists(st.integers(0, 65535), min_size=2, max_size=30),
    grid=st.builds(Grid, st.floats(0, 1000), st.floats(1e-4, 1)),
)
def test_symbols(write, format, symbols, grid):
    stream, times = io.StringIO(), grid.times(len(symbols))
    TableWriter(stream, ["time", "symbol"], format).write_steps(
        times, None, np.array(symbols), None
    )
    steps = read_symbols(write("x" + SUFFIXES[format], stream.getvalue()))
    assert steps.symbols.tolist() == symbols
    np.testing.assert_allclose(steps.times, times, rtol=0, atol=2e-6)


@seeded
@given(
    intervals=tiers(), form=st.sampled_from(["text", "short text", "chronological text", "binary"])
)
def test_textgrids_as_praat_saves_them_again(write, intervals, form):
    path = write("x.TextGrid", format_intervals("textgrid", intervals, name="x", duration=1.0))
    parselmouth.praat.call(parselmouth.read(str(path)), f"Save as {form} file", str(path))
    assert read_labels(path) == intervals


@pytest.fixture
def carried(cases, write):
    source = cases / "labels/tg_point_and_word_tiers_long.TextGrid"
    intervals = [Interval(0.1, 0.1 + 0.2, 'ʃ"'), Interval(0.3, 0.5, ""), Interval(0.5, 1.5, "a")]
    extra = {"posterior": [Interval(0.1, 0.3, "0.9")]}
    text = format_intervals(
        "textgrid", intervals, name="x", duration=2, tier="phones", beside=source, extra_tiers=extra
    )
    return source, write("x.TextGrid", text)


def test_the_inputs_tiers_are_carried(carried):
    source, path = carried
    tiers = read_tiers(path)
    assert [x.name for x in tiers] == ["tones", "words", "phones", "phones-2", "posterior"]
    assert tiers[0].rows == read_tiers(source)[0].rows
    assert read_labels(path, tier="phones") == read_labels(source)
    assert read_labels(path, tier=4) == [(0.1, 0.3, 'ʃ"'), (0.5, 1.5, "a")]


@pytest.mark.skipif(not shutil.which("praat"), reason="Praat is not installed")
def test_praat_opens_it(carried, write):
    script = write(
        "check.praat",
        'Read from file: "x.TextGrid"\n'
        "count = Get number of intervals: 4\n"
        "label$ = Get label of interval: 4, 2\n"
        "mark$ = Get label of point: 1, 1\n"
        'writeInfoLine: count, " ", label$, " ", mark$\n',
    )
    command = ["praat", "--no-pref-files", "--utf8", "--run", script]
    assert subprocess.check_output(command, encoding="utf-8").split() == ["5", 'ʃ"', "H*"]
