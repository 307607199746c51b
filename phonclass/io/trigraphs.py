"""Praat spells ʃ as a backslash and `sh`. X-SAMPA has backslashes too, which must stay."""

import re

# Each entry is the two characters after the backslash, and then what they stand for.
_LETTERS = """
9eʕ 9-ʢ abɒ aeæ alα aoå asɑ atɐ ayɒ a"ä a'á a;ą a^â a_ª a`à a~ã bcʙ beβ bfβ b^ɓ ccɕ cfχ ciχ ctɔ
c'ć c,ç c<č deδ dhð d-đ d.ɖ d<ď d^ɗ efɛ epε erɜ etη e"ë e'é e-ɘ e;ę e<ě e^ê e`è f2ϕ fdƒ ffɸ fhɾ
fiφ f.ɽ gaγ gcɢ gfɣ gsɡ g<ǧ g^ɠ hcʜ hjɧ hsʊ htɥ h-ħ h^ɦ icɪ idɿ ioι irʅ i"ï i'í i-ɨ i^î i`ì jcʝ
j-ɟ j^ʄ kaκ kbɞ laλ lcʟ lzɮ l-ɬ l.ɭ l/ł l~ɫ mjɱ mlɰ mtɯ muμ ncɴ ngŋ njɲ nuν n'ń n.ɳ n<ň n~ñ o2ϖ
oeœ omω onο o"ö o'ó o-ɵ o/ø o:ő o^ô o_º o`ò o~õ piπ psψ rcʀ rhɤ riʁ rlɺ roρ rtɹ r.ɻ r<ř s2ς shʃ
siσ srɚ ssß swə s'ś s.ʂ s<š t2ϑ taτ teθ tfθ thþ tsʦ tSʧ t.ʈ t<ť uoů upυ u"ü u'ú u-ʉ u:ű u^û u`ù
vsʋ vtʌ wtʍ xiξ ycʏ ytʎ y"ÿ y'ý zcʑ zeζ zhʒ z!ż z'ź z.ʐ z<ž G^ʛ Oeɶ O.ʘ ?gʔ ?-ʡ |1ǀ |2ǁ |-ǂ
"""
_MARKS = """
0v\u0325 0^\u030a 3v\u0339 apʼ cn\u031a cv\u031c hr˞ li\u0361 nv\u032f v^\u030c Dv\u033b
Nv\u032a N^\u0306 O|∅ Tv\u031e T(\u0318 T)\u0319 T^\u031d Uv\u033a '1ˈ '2ˌ '^\u0301 +v\u031f
-v\u0320 -^\u0304 .fˑ :fː :v\u0324 :^\u0308 ^9ˁ ^fᶠ ^gˠ ^hʰ ^jʲ ^lˡ ^mᵐ ^nⁿ ^sˢ ^wʷ ^xˣ ^yʸ ^Gᶭ
^Hʱ ^Mᵚ ^Nᵑ ^Yᶣ ^?ˀ ^^\u0302 _u‿ `^\u0300 |v\u0329 ~v\u0330 ~<\u0334 ~^\u0303
"""
_MEANINGS = {entry[:2]: entry[2:] for entry in (_LETTERS + _MARKS).split()}
_BACKSLASH = re.compile(r"\\(.{0,2})", re.DOTALL)
#: In X-SAMPA, a backslash makes another letter of one of these.
_X_SAMPA_BASES = tuple("BGHIJKLMNORUXhjlprsvxz3?@<>|!=-:_")
#: No X-SAMPA goes on with these marks, so `s\:f` is Praat's long s.
_SURE_MARKS = {entry[:2] for entry in _MARKS.split() if entry[0] != "_"}


def from_trigraphs(label: str) -> str:
    """The label in Unicode if it is plainly spelled in Praat's way, and else as it is."""
    matches = list(_BACKSLASH.finditer(label))
    if not all(match[1] in _MEANINGS for match in matches):
        return label
    plainly = any(
        match[1] in _SURE_MARKS or not label[: match.start()].endswith(_X_SAMPA_BASES)
        for match in matches
    )
    return _BACKSLASH.sub(lambda match: _MEANINGS[match[1]], label) if plainly else label
