"""The quantizer of models that are trained on files of symbols."""

from dataclasses import dataclass
from math import isfinite

from phonclass.errors import PhonclassError
from phonclass.quantizers.base import Quantizer, Stream
from phonclass.timing import Grid


@dataclass(frozen=True)
class IdentityQuantizer(Quantizer):
    """The input is symbols already, on the grid of the files that the model was trained on."""

    name = "symbols"
    reads_audio = False

    levels: int
    first: float
    step: float

    def __post_init__(self) -> None:
        if not (isfinite(self.first) and 0 < self.step < 1e12):
            raise PhonclassError("The steps must have finite times that rise.")

    @property
    def n_symbols(self) -> int:
        return self.levels

    @property
    def grid(self) -> Grid:
        return Grid(self.first, self.step)

    @property
    def rate(self) -> int:
        return 0

    def _stream(self, rate: float) -> Stream:
        raise PhonclassError(
            "This model was trained on symbols, and cannot read audio. Give it symbols."
        )
