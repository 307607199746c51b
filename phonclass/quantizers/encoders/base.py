"""What every encoder offers."""

from typing import NamedTuple, Protocol

from phonclass.quantizers.affine import Frames
from phonclass.timing import Samples


class Identity(NamedTuple):
    """Which weights a model was trained on."""

    name: str  #: on Hugging Face, or a folder
    revision: str  #: the commit; empty for a folder
    digest: str  #: SHA-256 of the weights


class Encoder(Protocol):
    """Takes samples at 16 kHz as they are: any normalizing is its own work."""

    hop: int  #: Frame j is centred on sample `hop * (j + 1 / 2)`.
    #: How many frames are encoded at a time, and how many of them overlap the next window.
    window: int
    overlap: int
    width: int
    depth: int

    def truncate(self, depth: int) -> None:
        """Drop the layers after `depth`."""

    def __call__(self, samples: Samples) -> Frames:
        """(layers, frames, width) each layer's output: a frame for every `hop` samples begun."""
