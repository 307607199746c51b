"""The IPA that a symbol of ARPAbet or X-SAMPA stands for."""

import re
from collections.abc import Callable


def _pairs(table: str) -> dict[str, str]:
    cells = table.split()
    return dict(zip(cells[::2], cells[1::2], strict=True))


#: With TIMIT's additions, in which a closure is a stop that is not released.
_ARPABET = _pairs(
    """aa ɑ  ae æ  ah ʌ  ao ɔ  aw aʊ  ax ə  ax-h ə̥  axr ɚ  ay aɪ  eh ɛ  er ɝ  ey eɪ  ih ɪ  ix ɨ
    iy i  ow oʊ  oy ɔɪ  uh ʊ  uw u  ux ʉ  b b  ch tʃ  d d  dh ð  dx ɾ  el l̩  em m̩  en n̩  eng ŋ̍
    f f  g ɡ  hh h  hv ɦ  jh dʒ  k k  l l  m m  n n  ng ŋ  nx ɾ̃  p p  q ʔ  r ɹ  s s  sh ʃ  t t
    th θ  v v  w w  wh ʍ  y j  z z  zh ʒ  bcl b̚  dcl d̚  gcl ɡ̚  kcl k̚  pcl p̚  tcl t̚"""
)
_X_SAMPA = _pairs(
    r"""A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ  R ʁ
    S ʃ  T θ  U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  @ ə  { æ  } ʉ  1 ɨ  2 ø  3 ɜ  4 ɾ  5 ɫ  6 ɐ  7 ɤ  8 ɵ
    9 œ  & ɶ  ? ʔ  B\ ʙ  G\ ɢ  H\ ʜ  I\ ɨ  J\ ɟ  K\ ɮ  L\ ʟ  M\ ɰ  N\ ɴ  O\ ʘ  R\ ʀ  U\ ʉ  X\ ħ
    h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ  z\ ʑ  ?\ ʕ  @\ ɘ  3\ ɞ  !\ ǃ  |\ ǀ  =\ ǂ
    |\|\ ǁ  d` ɖ  t` ʈ  n` ɳ  l` ɭ  r` ɽ  s` ʂ  z` ʐ  r\` ɻ  @` ɚ  3` ɝ  b_< ɓ  d_< ɗ  g_< ɠ
    _h ʰ  _j ʲ  ' ʲ  _w ʷ  _> ʼ  _G ˠ  _?\ ˤ  : ː  :\ ˑ  ` ˞"""
) | {"~": "\u0303", "=": "\u0329", "_0": "\u0325", "_d": "\u032a", "_t": "\u0324", "_k": "\u0330"}
_X_SAMPA |= {"_": "", '"': "", "%": ""}
_X_SAMPA_SYMBOL = re.compile("|".join(map(re.escape, sorted(_X_SAMPA, key=len, reverse=True))))


def without_digits(phone: str) -> str:
    """Without a digit for stress or tone: AH0, a1, a35."""
    return re.sub(r"(?<=\D)\d+$", "", phone)


def _from_arpabet(phone: str) -> str | None:
    return "ə" if phone.lower() == "ah0" else _ARPABET.get(without_digits(phone).lower())


def _from_x_sampa(phone: str) -> str | None:
    return _X_SAMPA_SYMBOL.sub(lambda x: _X_SAMPA[x[0]], phone) if phone.isascii() else None


#: Each gives a symbol's IPA, or None. In doubt, the earlier one is meant.
ALPHABETS: list[Callable[[str], str | None]] = [without_digits, _from_arpabet, _from_x_sampa]
