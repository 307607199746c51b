import os
import shutil
from importlib.util import find_spec

import pytest

from phonclass import PhonclassError
from phonclass.text import espeak
from phonclass.text.dictionary import Dictionary
from phonclass.text.inventory import Inventory
from phonclass.text.lexicon import Lexicon

ARPABET = "aa ae ah ay b ch d dh eh er f g hh ih iy k l m n ng ow p r s sh t uw v w y z"
needs_espeak = pytest.mark.skipif(
    not (shutil.which("espeak-ng") and find_spec("phonemizer"))
    and (os.name == "nt" or "CI" not in os.environ),
    reason="needs espeak-ng and the extra `languages`",
)


@pytest.mark.parametrize(
    ("word", "units", "phones"),
    [
        ("t͡ʃaːŋa", "", "t͡ʃ aː ŋ a"),
        ("ˈkʰã̰̀.t͡sʼi˥˩", "", "kʰ ã̰̀ t͡sʼ i"),
        ("/ⁿda:tⁿ/", "", "ⁿd a: tⁿ"),
        ("[ʔat̚],", "", "ʔ a t̚"),
        ("tʃaɪ", "", "t ʃ a ɪ"),
        ("tʃaɪ", "t͡ʃ aɪ t ʃ a ɪ", "tʃ aɪ"),
        ("at.ʃa", "t͡ʃ a", "a t ʃ a"),
        ("Ngoma-yo", "ng o m a y", "ng o m a y o"),
        ("ma1ma35", "m a1", "m a1 m a35"),
    ],
)
def test_ipa_is_split_into_phones_and_the_models_own_units(word, units, phones):
    (found,) = Lexicon("ipa").words(word, Inventory(units.split()).units)
    assert " ".join(found.variants[0].phones) == phones


def test_what_is_not_ipa_is_unknown():
    assert [x.variants for x in Lexicon("ipa").words("42 дом", {})] == [[], []]


@pytest.mark.parametrize(
    ("own", "given", "nearest", "borrowed"),
    [
        ("p t k b d s m n l a i u", "kʰ t̪ ŋ aː ɪ ʃ ɓ", "k t n a i s b", True),
        ("t͡ʃ ɡ aː", "tʃ g a: ʧ", "t͡ʃ ɡ aː t͡ʃ", False),
        (ARPABET, "AH0 AE1 DH ih2", "ah ae dh ih", False),
        (ARPABET, "ʃ aɪ ŋ j ɹ", "sh ay ng y r", False),
        (ARPABET, "th uh jh", "f uw ch", True),
        (ARPABET, "S N { tS", "sh ng ae ch", False),
        ("AH0 AH1 T", "AH AH2", "AH1 AH1", False),
    ],
)
def test_a_phone_borrows_the_nearest(own, given, nearest, borrowed):
    found = Inventory(own.split()).matches(given.split())
    assert [found[x] for x in given.split()] == [(x, borrowed) for x in nearest.split()]


def test_where_no_distance_can_be_told_nothing_is_borrowed():
    assert Inventory(ARPABET.split()).matches(["zz", "She", "had"]) == {}
    assert Inventory(["low", "high", "mid", "a"]).matches(["e"]) == {}


@needs_espeak
def test_espeak_says_words_and_numbers_that_the_dictionary_lacks():
    lexicon = Lexicon(Dictionary("cat k ae t", ""), "en")
    words = lexicon.words("A cat, 21 ships [cough]", {})
    phones = [" ".join(x.variants[-1].phones) for x in words if x.variants]
    assert [x.spelling for x in words] == ["A", "cat", "21", "ships", "[cough]"]
    assert phones[:4] == ["ɐ", "k ae t", "t w ɛ n t i w ʌ n", "ʃ ɪ p s"]
    with pytest.raises(PhonclassError, match=r"no language 'pt-xx'.*pt-br"):
        Lexicon(None, "pt-xx")


@needs_espeak
def test_without_espeak_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr("phonemizer.backend.EspeakBackend.is_available", lambda: False)
    espeak._backend.cache_clear()
    with pytest.raises(PhonclassError, match="apt install espeak-ng"):
        Lexicon(None, "de")
