import pytest

from phonclass.errors import PhonclassError, PhonclassWarning
from phonclass.io import read_labels, read_transcript
from phonclass.io.text import LABELS

EXPECTED = [(0.0, 0.25, "é"), (0.25, 1.5, "t s")]
TABLE = "file,start,end,label\nx.wav,0.0,0.25,é\nx.wav,0.25,1.5,t s\n"
AUDACITY = "0.0\t0.25\té\n0.25\t1.5\tt s\n"


def textgrid(*tiers):
    text = f'"ooTextFile" "TextGrid" 0 1 <exists> {len(tiers)}\n'
    return text + "".join(f'"IntervalTier" "{x}" 0 1 1 0 1 "in {x}"\n' for x in tiers)


@pytest.mark.parametrize("text", [TABLE, AUDACITY])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings_and_line_ends(write, text, encoding, newline):
    assert read_labels(write("x.txt", text.replace("\n", newline).encode(encoding))) == EXPECTED


def test_a_legacy_encoding_is_named(write):
    with pytest.warns(PhonclassWarning, match=r"Windows-1252 \(é\)"):
        assert read_labels(write("x.csv", TABLE.encode("cp1252"))) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "Session 3;;;\n;;;\nFile;Start;End;Label\nx;0;0,25;é\n;;;\nx;0,25;1,5;t s\n",
        'sep=,\n"LABEL","End (s)","Start (s)"\n"é","0,25","0"\n"t s","1,5","0,25"',
        'start , end , label,,\n0 , 0.25 , "é" ,,\n0.25 , 1.5 , t s,,\n',
        "start_ms\tend_ms\tphone\n0\t250\té\n250\t1500\tt s\n",
        "start|duration|label\n0|0.25|é\nstart|duration|label\n0.25|1.25|t s\n",
        "start,end,reference,label,posterior\n0:00,0:00.25,a,é,1\n0:00.25,0:01.5,b,t s,1\n",
        "tmin\ttier\ttext\ttmax\n0\twords\tw\t1.5\n0\tphones\té\t0.25\n0.25\tphones\tt s\t1.5\n",
        TABLE + "Total,0.25,1.75,\n",
        "0.0,0.25,é\n0.25,1.5,t s\n",
        '"0,0";"0,25";"é";\n;;;\n"0,25";"1,5";"t s";\n',
        '{"start": 0, "end": 0.25, "label": "é"}\n{"end": 1.5, "start": 0.25, "label": "t s"}',
    ],
)
def test_tables_as_they_are_saved(write, text):
    assert read_labels(write("x.csv", text)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.csv", "start,end,label\n0,0,0,25,a\n", "line 2: 5 cells under a header of 3"),
        ("x.csv", 'start,end,label\n0,1,"a\n1,2,b\n2,3,c"\n', "line 2: a quoted cell"),
        ("x.csv", "start,end,label\n0,nan,a\n", "line 2: 'nan' is not a time"),
        ("x.csv", "start,end,label\n0,1,#NAME?\n", "line 2: a spreadsheet took"),
        ("x.csv", "start,end,label,label\n0,1,a,b\n", "two columns are named 'label'"),
        ("x.csv", "wer,wann,was\nx,0.5,a\n", "line 1: no header names"),
        ("x.csv", "file,start,end,label\na,0,1,x\nb,0,1,x\n", "several recordings"),
        ("x.csv", b"PK\3\4\0\0\0", "not text"),
        ("x.txt", "0.0\t0.5\ta\n0.5\tb\n", "line 2: 'b' is not a time"),
        ("x.txt", "0.0\t0.5\ta\n0.1\t0.7\tb\n", "lines 1 and 2 overlap"),
        ("x.txt", "#DIV/0!\t0.5\ta\n0.5\t0.7\tb\n", "line 1: '#DIV/0!' is not a time"),
        ("x.txt", "0.0s\t0.5s\ta\n0.5\t0.7\tb\n", "line 1: '0.0s' is not a time"),
        ("x.txt", "0.0\t0.5\ta\n\t0.7\t3\n", "line 2: '' is not a time"),
        ("x.csv", "start ms;end ms;label\n1,200;1,450;a\n", "line 2: .* decimals or thousands"),
        ("x.lab", "0.5 a\n0.7 b\n", "line 1: .* no known label format"),
        ("x.lab", "0 3200 a\n3200 7200 b\n", "--label-unit"),
        ("x.phn", "0 3200 a\n", "rate is not known"),
        ("x.mlf", '#!MLF!#\n"*/x.lab"\n0 100000 a\n', "truncated"),
        ("x.ctm", "x 1 0.0 0.5\n", "line 1: expected a recording"),
        ("x.TextGrid", textgrid("a").replace("0 1 1 0", "0 1 2000000000 0"), "after 1 of 2000"),
        ("x.TextGrid", textgrid("a") + '1 2 "b"', "line 3: there are more"),
        ("x.TextGrid", textgrid("words", "notes"), "1 'words', 2 'notes'"),
        ("x.TextGrid", textgrid("A - phones", "B - phones"), "more than one tier"),
    ],
)
def test_refusals(write, name, text, message):
    with pytest.raises(PhonclassError, match=f"{name}.*{message}"):
        read_labels(write(name, text))


@pytest.mark.parametrize("scale", [1, 1000, 16000, 10**7])
@pytest.mark.parametrize("duration", [5.0, 5.4])
def test_the_audio_tells_the_unit(write, scale, duration):
    path = write("x.lab", f"0 {2 * scale} a\n{2 * scale} {5 * scale} b\n")
    assert read_labels(path, sample_rate=16000, duration=duration) == [(0, 2, "a"), (2, 5, "b")]


def test_a_few_phones_of_a_long_recording(write):
    audio = {"sample_rate": 16000, "duration": 100.0}
    assert read_labels(write("x.lab", "0 1000000 a\n"), **audio) == [(0, 0.1, "a")]
    unclear = write("y.lab", "0 4000 a\n")
    with pytest.raises(PhonclassError, match="cannot tell the unit"):
        read_labels(unclear, **audio)
    assert read_labels(unclear, unit="ms", **audio) == [(0, 4, "a")]


@pytest.mark.parametrize(
    ("tier", "label"), [(None, "Phone"), ("WORDS", "words"), ("3", "microphone"), (1, "words")]
)
def test_tier_choice(write, tier, label):
    path = write("x.TextGrid", textgrid("words", "Phone", "microphone"))
    assert read_labels(path, tier=tier) == [(0, 1, f"in {label}")]


def test_a_phone_after_an_interval_of_no_length_is_kept(write):
    text = '"ooTextFile" "TextGrid" 0 1 <exists> 1 "IntervalTier" "p" 0 1 2 0 0 "sp" 0 1 "a"'
    with pytest.warns(PhonclassWarning, match="zero length"):
        assert read_labels(write("x.TextGrid", text)) == [(0, 1, "a")]


def test_x_sampa_survives(write):
    labels = ['"a', "r\\", "{", "@", "|\\|\\", 'i"', "'o"]
    for name, head, row in [
        ("x.lab", "", "{}000000 {}000000 {}\n"),
        ("x.txt", "", "{}.0\t{}.0\t{}\n"),
        ("x.tsv", "start\tend\tlabel\n", "{}\t{}\t{}\n"),
    ]:
        text = head + "".join(row.format(i, i + 1, label) for i, label in enumerate(labels))
        assert [each.label for each in read_labels(write(name, text))] == labels


def test_repeated_hts_phones_stay_apart(write):
    rows = (f"{i}00000 {i + 1}00000 x^x-a+x=x[{2 + i % 2}]\n" for i in range(4))
    assert read_labels(write("x.lab", "".join(rows))) == [(0, 0.02, "a"), (0.02, 0.04, "a")]


@pytest.mark.parametrize(
    "name", ["htk_no_times.lab", "timit.phn", "audacity_point_blank.txt", "tg_binary.TextGrid"]
)
def test_transcripts(cases, name):
    assert read_transcript(cases / "labels" / name) == ["s", "a", "ʃ", "i"]


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "x.lab").open("wb") as file:
        file.truncate((LABELS.mebibytes << 20) + 1)
    with pytest.raises(PhonclassError, match="limit for labels, which is 64 MiB"):
        read_labels(tmp_path / "x.lab")


@pytest.mark.parametrize(
    ("name", "line", "count", "kind"),
    [
        ("a.lab", "0 1 a\r", 3_000_001, "labels"),
        ("a.eaf", "<a/>\n", 3_000_001, "labels"),
        ("a.txt", "word ", 900_000, "a transcript"),
    ],
)
def test_too_many_lines_or_words_are_refused(write, name, line, count, kind):
    with pytest.raises(PhonclassError, match=f"larger than the limit for {kind}"):
        read_labels(write(name, line * count))
