import pytest

from phonclass.io import survey


def test_every_problem_at_once(write, cases, tmp_path):
    texts = {
        "good": "0.0 0.2 a\n0.2 0.4 a\n0.4 0.9 a\n0.9 1.0 A\n",
        "overlap": "0.0 0.6 a\n0.5 1.0 b\n",
        "late": "0.0 3.0 a\n",
        "nan": "0.5 0.2 a\n",
        "untimed": "a b",
    }
    for stem, text in texts.items():
        write(f"{stem}.wav"), write(f"{stem}.lab", text)
    write("nan.wav", (cases / "audio/nan.wav").read_bytes())
    write("alone.wav"), write("orphan.lab", "0.0 1.0 a\n")

    report = survey([tmp_path])

    assert (report.files, report.labelled, report.duration) == (6, 4, 5)
    assert report.rates == {16000: 5}
    assert [(x.label, x.count) for x in report.phones] == [("A", 1), ("a", 3)]
    assert report.phones[1].mean == pytest.approx(0.3)
    expected = [
        ("alone.wav", "no labels", False),
        ("late.lab", "past the end", True),
        ("nan.wav", "non-finite", True),
        ("nan.lab", "ends before it starts", True),
        ("overlap.lab", "lines 1 and 2 overlap", True),
        ("untimed.wav", "no times", False),
        ("orphan.lab", "no recording", False),
        ("good.lab", "nearly identical", False),
        ("good.lab", "'A' has only 1 interval", False),
        ("good.lab", "'a' has only 3 interval", False),
    ]
    assert [(x.file.name, x.fatal) for x in report.problems] == [(x[0], x[2]) for x in expected]
    assert all(
        x[1] in problem.message for x, problem in zip(expected, report.problems, strict=True)
    )
