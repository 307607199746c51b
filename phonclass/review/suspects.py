"""What an audit says of one labelled interval."""

from pathlib import Path
from typing import Literal, NamedTuple

#: "spelling" is a label that looks like another way to type a commoner one. "rare" is one that no
#: model could judge. An interval with no reason is not in doubt.
Reason = Literal["spelling", "label", "boundary", "rare", ""]


class Suspect(NamedTuple):
    file: Path
    start: float
    end: float
    reference: str  #: the label that the corpus has
    label: str  #: the likeliest phone; for the reason "spelling", the usual spelling
    posterior: float
    reference_posterior: float
    reason: Reason = ""
    #: Where a boundary seems to belong, if it is in doubt.
    suggested_start: float | None = None
    suggested_end: float | None = None
    word: str = ""
    tier: str = ""

    @property
    def is_doubtful(self) -> bool:
        return self.reason not in ("rare", "")
