"""Label files as other tools really write them."""

import re
from pathlib import Path

import pytest

import phonclass
from phonclass import PhonclassError, PhonclassWarning, read_labels, read_transcript
from phonclass.io import clean_label, format_intervals

W_AH = [(0, 0.3, "w"), (0.3, 0.6, "ah")]


def states(*names):
    return "".join(f"{n}000000 {n + 1}000000 {name}\n" for n, name in enumerate(names))


def halves(first, second, separator=" "):
    return separator.join(["0", "3000000", f"{first}\n3000000", "6000000", f"{second}\n"])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.rec", states("s2 -5.1 w -9.3 one", "s3 -5.1", "s4 -5", "s2 -5.1 ah -9.3", "s3", "s4")),
        ("x.rec", states("w[2] -5.1 w -9.3 one", "w[3]", "w[4]", "ah[2] -5 ah", "ah[3]", "ah[4]")),
        ("x.rec", states("s2 sil-w+ah", "s3", "s4", "s2 w-ah+n", "s3", "s4").replace(" ", "\t")),
        ("x.lab", halves("sil-w+ah", "w-ah+n")),
        ("x.lab", halves("w+ah", "w-ah")),
        ("x.lab", "0.0 0.3 sil-w+ah\n0.3 0.6 w-ah+n\n"),
        ("x.lab", halves("x~sil-w+ah=n:1_3/A/0_0_0/B/1-1", "sil~w-ah+n=x:2_2/A/0_0_0/B/1-1")),
        ("x.lab", halves("w -120.5 one", "ah -300.25", "\t")),
        ("x.lab", halves('"w"', "'ah' -3.5")),
        ("x.ctm", "u 1 0.00 0.30 w_B\nu 1 0.30 0.30 ah_E\n"),
        ("x.ctm", "u 1 0.00 0.30 w_S\nu 1 0.30 0.30 ah_S\n"),
        ("x.csv", "Begin,End,Label,Type,Speaker\n0,0.6,wa,words,a\n0,0.3,w,phones,a\n"
         "0.3,0.6,ah,phones,a\n"),
        ("x.csv", "start,end,label,type\n0,0.3,w,glide\n0.3,0.6,ah,vowel\n"),
        ("x.txt", "Begin Time - ss.msec\tEnd Time - ss.msec\tDuration - ss.msec\tphones\n"
         "0.0\t0.3\t0.300\tw\n0.3\t0.6\t0.300\tah\n"),
        ("x.txt", '"#file:///a.wav -- today"\n\nBegin Time - msec\tEnd Time - msec\twords\tphones\n'
         "0\t600\twa\t\n0\t300\t\tw\n300\t600\t\tah\n"),
        ("x.txt", "phones\tAna\t00:00:00.000\t0.0\t00:00:00.300\t0.3\t00:00:00.300\t0.3\tw\n"
         "phones\tAna\t00:00:00.300\t0.3\t00:00:00.600\t0.6\t00:00:00.300\t0.3\tah\n"),
        ("x.txt", "words\t\t0\t600\twa\nphones\t\t0\t300\tw\nphones\t\t300\t600\tah\n"),
        ("x.txt", "phones\tA\t0.0\t0.3\tw\nphones\tA\t0.3\t0.6\tah\n"),
        ("x.csv", '"Ana","",0.0,0.3,0.3,"w"\n"Ana","",0.3,0.6,0.3,"ah"\n'),
    ],
)  # fmt: skip
def test_the_phone_alone_is_read(write, name, text):
    assert read_labels(write(name, text)) == W_AH


def test_labels_that_only_look_like_contexts_or_positions_stay(write):
    assert read_transcript(write("x.lab", halves("ax-h", "t"))) == ["ax-h", "t"]
    assert read_transcript(write("x.lab", halves('"a b"', "t s", "\t")))[1] == "t s"
    assert read_transcript(write("x.lab", halves('"a b"', "c"))) == ["a b", "c"]
    assert read_transcript(write("x.ctm", "u 1 0.0 0.3 t_S\nu 1 0.3 0.3 a\n")) == ["t_S", "a"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("x.lab", "w\nah\nn\n///\nw\naa\nn\n"),
        ("x.mlf", '#!MLF!#\n"*/a.rec"\nw -120.5\nah -300.25\nn -99.0\n.\n'),
        ("x.lab", "0 w\n2000000 ah\n4500000 n\n"),
        ("x.rec", "0 w -1.5\n2000000 ah -2.5\n4500000 n -1.0\n"),
    ],
)
def test_htk_without_end_times_is_a_transcript(write, name, text):
    assert read_transcript(write(name, text)) == ["w", "ah", "n"]


def test_no_pattern_has_a_possessive_group():
    """Python 3.11.0 to 3.11.4 match those wrongly."""
    sources = Path(phonclass.__file__).parent.rglob("*.py")
    assert [x for x in sources if re.search(r"(?<!\\)\)[*+?]\+", x.read_text("utf-8"))] == []


def test_trigraphs_are_read_as_praat_reads_them():
    from parselmouth.praat import call

    labels = [r"\sh", r"t\sh", r"a\:f", r"s\:f", r"p\^h", r"\ct\~^", r"t\li\sh", r"\?g", r"n\|v"]
    grid = call("Create TextGrid", 0, 1, "a", "")
    call(grid, "Set interval text", 1, 1, " ".join(labels))
    call(grid, "Convert to Unicode")
    expected = call(grid, "Get label of interval", 1, 1).split()
    assert list(map(clean_label, labels)) == list(map(clean_label, expected))
    assert "\\" not in "".join(expected)


@pytest.mark.parametrize("label", ["J\\", r"h\ut_S", r"r\`", r"s\_h", r"|\|\\", r"r\ae", r"z\_u"])
def test_x_sampa_is_no_trigraph(label):
    assert clean_label(label) == label


def test_labels_dragged_by_hand_meet_in_the_middle(write):
    with pytest.warns(PhonclassWarning, match="meet in the middle"):
        found = read_labels(write("x.txt", "0.0\t0.304\tw\n0.296\t0.6\tah\n"))
    assert found == [(0, pytest.approx(0.3), "w"), (pytest.approx(0.3), 0.6, "ah")]
    with pytest.raises(PhonclassError, match="overlap"):
        read_labels(write("x.txt", "0.0\t0.304\tw\n0.29\t0.31\tah\n"))


def test_a_ctms_channels_are_apart(write):
    path = write("x.ctm", "c A 0.0 0.3 w\nc B 0.1 0.2 n\nc A 0.3 0.3 ah\n")
    assert read_labels(path, channel=1) == W_AH
    assert read_labels(path, channel=2) == [(0.1, 0.3, "n")]
    with pytest.raises(PhonclassError, match="--channel"):
        read_labels(path)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('<?xml version="1.0"?>\n<Trans/>', "XML"),
        ("1\n00:00:01,000 --> 00:00:02,000\nHello\n", "subtitles"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nHello\n", "subtitles"),
        ("{\\rtf1\\ansi w ah n}", "RTF"),
        ('[{"word": "one"}]', "JSON"),
    ],
)
def test_other_documents_do_not_pass_for_transcripts(write, text, kind):
    with pytest.raises(PhonclassError, match=f"x.txt: this is {kind}"):
        read_transcript(write("x.txt", text))


def test_tiers_are_tried_in_order_and_an_empty_one_gives_way(write):
    extra = {"phones": [], "phonclass": W_AH}
    text = format_intervals(
        "textgrid", [(0, 0.6, "wa")], name="", duration=1, tier="words", extra_tiers=extra
    )
    path = write("x.TextGrid", text)
    assert read_labels(path) == read_labels(path, tier=["none", "phones", 3, "words"]) == W_AH
    assert read_labels(path, tier=["words", "phonclass"]) == [(0, 0.6, "wa")]
    with pytest.raises(PhonclassError, match="no interval tier 'a' or 'b'"):
        read_labels(path, tier=["a", "b"])
