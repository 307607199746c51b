"""Samples and rates as programs hand them over."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError
from phonclass.timing import Samples, as_array

MIN_RATE, MAX_RATE = 1_000, 1_000_000


def checked_rate(rate: float) -> float:
    """As Python's own number, since NumPy's small ones overflow."""
    if not (isinstance(rate, Real) and MIN_RATE <= float(rate) <= MAX_RATE):
        raise PhonclassError(
            f"A sample rate must be {MIN_RATE:,} to {MAX_RATE:,} Hz, not {rate!r}."
        )
    return float(rate)


class SampleChecker:
    """Makes mono floats of one recording's blocks. Integers are PCM, and are scaled to -1 to 1."""

    #: Whether `int32` holds 16-bit values. The first sound decides, until a value is too large.
    _narrow: bool | None = None

    def __call__(self, samples: ArrayLike) -> Samples:
        raw = isinstance(samples, memoryview) and samples.itemsize == 1
        if raw or isinstance(samples, bytes | bytearray):
            raise PhonclassError(
                "Bytes do not say how their samples are encoded. For 16-bit PCM, give "
                'numpy.frombuffer(data, "<i2").'
            )
        array = as_array(samples, "Samples")
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1 or array.dtype.kind not in "fiu":
            raise PhonclassError(
                f"Samples must be a flat array of numbers, not {array.dtype} of shape "
                f"{array.shape}. Average the channels, or take one."
            )
        if array.dtype.kind != "f":
            # Python's own integers become int64, and nearly always hold 16-bit values.
            bits = 16 if array.itemsize == 8 else 8 * array.itemsize
            if array.dtype == np.int32 and array.any():
                # A quiet start of real 32-bit audio has nothing in its lowest byte.
                narrow = (array & 255).any() if self._narrow is None else self._narrow
                self._narrow = bool(narrow and array.min() >= -(2**15) and array.max() <= 2**15)
                bits = 16 if self._narrow else 32
            array = array / 2.0 ** (bits - 1) - (array.dtype.kind == "u")
        if array.size and not (float(array.min()) > -1e12 and float(array.max()) < 1e12):
            raise PhonclassError("Some samples are not finite, or are far too large for audio.")
        return np.require(array, np.float32, ["C", "W"])


def checked_samples(samples: ArrayLike) -> Samples:
    """A whole recording."""
    return SampleChecker()(samples)
