"""The quantizer of models that are trained on files of symbols."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from math import isfinite
from typing import Any, Self

from phonclass.errors import PhonclassError
from phonclass.quantizers.base import Arrays, Quantizer, Stage
from phonclass.timing import Grid


@dataclass(frozen=True)
class IdentityQuantizer(Quantizer):
    """The input is symbols already, on the grid of the files that the model was trained on."""

    name = "symbols"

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

    @property
    def lookahead(self) -> float:
        return 0.0

    def _stage(self) -> Stage:
        raise PhonclassError(
            "This model was trained on symbols, and cannot read audio. Give it symbols."
        )

    def to_arrays(self) -> tuple[dict[str, Any], Arrays]:
        return asdict(self), {}

    @classmethod
    def from_arrays(cls, settings: Mapping[str, Any], arrays: Arrays) -> Self:
        return cls(**settings)
