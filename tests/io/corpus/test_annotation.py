import pytest

from phonclass.errors import PhonclassError, PhonclassWarning
from phonclass.io import CorpusOptions, find_recordings, load_label_map, read_annotation

LABELS = "0.1 0.3 ao\n0.305 0.5 q\n0.6 1.004 n\n"
GAPS = [(0, 0.1, ""), (0.5, 0.6, "")]


@pytest.fixture
def annotate(write):
    def annotate(text, **options):
        write("x.lab", text)
        return read_annotation(find_recordings([write("x.wav")])[0], CorpusOptions(**options))

    return annotate


def test_a_dropped_interval_is_not_background(annotate):
    expected = [(0.1, 0.3, "aa"), (0.6, 1, "n")], GAPS, 1, 16000
    assert annotate(LABELS, label_map="timit39")[:4] == expected
    assert annotate(LABELS, label_map={"ao": "aa", "q": None})[:4] == expected


def test_intervals_remember_their_file_and_their_own_labels(annotate, tmp_path):
    assert annotate(LABELS, label_map="timit39").origin[:3] == (tmp_path / "x.lab", "", ["ao", "n"])


def test_no_background(annotate):
    assert annotate(LABELS, label_map="timit39", only=("aa",))[:2] == ([(0.1, 0.3, "aa")], [])
    assert annotate(LABELS, background=False).background == []
    assert annotate("0.0 0.98 a\n").background == []


def test_labels_outside_the_audio(annotate):
    with pytest.warns(PhonclassWarning, match="clipped to 0"):
        assert annotate("-0.1 0.5 a\n").intervals == [(0, 0.5, "a")]
    with pytest.raises(PhonclassError, match=r"x\.lab: 1 label.* past the end of .*x\.wav"):
        annotate("0.0 1.5 a\n")


def test_timit39_leaves_39():
    phones = (
        "aa ae ah ao aw ax ax-h axr ay b bcl ch d dcl dh dx eh el em en eng epi er ey f g gcl h# "
        "hh hv ih ix iy jh k kcl l m n ng nx ow oy p pau pcl q r s sh t tcl th uh uw ux v w y z zh"
    )
    mapping = load_label_map("timit39")
    assert len({mapping.get(phone, phone) for phone in phones.split()} - {""}) == 39


@pytest.mark.parametrize(
    "text",
    [
        "a  ə\nq\n",
        "a\tə\r\nq\t\r\n",
        '"a";"ə"\n;\n"q";\n',
        "# Map from a to b\na -> ə\nq",
        "My map\nNotes;To;From\nvowel;ə;a\n;;q\n",
    ],
)
def test_label_map_files(write, text):
    assert load_label_map(write("map.txt", text)) == {"a": "ə", "q": ""}


@pytest.mark.parametrize("text", ["a b\nc d e\n", "a b\na c\n"])
def test_bad_label_maps(write, text):
    with pytest.raises(PhonclassError, match=r"map\.txt, line 2"):
        load_label_map(write("map.txt", text))
