import pytest

from phonclass import PhonclassError
from phonclass.text.dictionary import Dictionary
from phonclass.text.lexicon import Lexicon


def said(dictionary, text):
    words = Lexicon(Dictionary(dictionary, "my.dict")).words(text, {})
    return [(x.spelling, [" ".join(each.phones) for each in x.variants]) for x in words]


@pytest.mark.parametrize(
    "text",
    [
        "the\t0.99\t0.05\t2.2\t1.1\tdh ah\nthe\t0.4\t0.1\t0.9\t1.0\tdh iy\n",
        "the\t0.4\tdh\tiy\nthe\t1\tdh\tah\n",
        ";;; Made by hand\nTHE  dh ah\nTHE(2)  dh iy # before a vowel\n",
        "the 1 dh ah\nthe 0.5 dh iy\n!SIL 1 sil\n",
        "THE [the] 0.7 dh ah sp\nTHE [the] 0.3 dh iy sp\nTHE dh ah sil\n",
        "; TIMIT\nthe~d  /dh ah/\nthe~v  /dh iy/\n",
        "word,pronunciation\nthe,dh ah\n,\nthe,dh iy\n",
        '"the";"0,9";"dh ah"\n"the";"0,1";"dh iy"\n',
    ],
)
def test_the_forms_of_other_tools(text):
    assert said(text, "The") == [("The", ["dh ah", "dh iy"])]


def test_digits_may_be_phones():
    assert said("deux d 2\neux 2\nun 9 n\nm 1 m\n", "eux un m") == [
        ("eux", ["2"]), ("un", ["9 n"]), ("m", ["1 m"])
    ]  # fmt: skip


def test_a_transcript_as_it_is_typed():
    entries = "well w\nknown n\ndon't d\njohn j\n's z\nl' l\nhomme o\nmr. m\n\\'em e\nno k\n42 f\n"
    text = "“Well—don’t,” Mr. JOHN’S well-known…\n[long laugh] <unk> 'no', l'homme 'em 42 43 - no."
    assert said(entries, text) == [
        ("Well", ["w"]), ("don’t", ["d"]), ("Mr.", ["m"]), ("JOHN’S", ["j z"]),
        ("well-known", ["w n"]), ("[long laugh]", []), ("<unk>", []), ("no", ["k"]),
        ("l'homme", ["l o"]), ("'em", ["e"]), ("42", ["f"]), ("43", []), ("no", ["k"]),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("text", "cause"), [("a ah\nthe\n", "line 2: 'the'"), (";;; x", "no words")]
)
def test_refusals(text, cause):
    with pytest.raises(PhonclassError, match=f"my.dict.*{cause}"):
        Dictionary(text, "my.dict")
