"""The filter that takes a DC offset, rumble and the mains' 50 and 60 Hz out of the samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from phonclass.quantizers.base import Stage
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Samples

#: For each second-order section: the hertz of its zeros and of its poles, and the poles' Q.
#: Together they take 24 dB or more off all below 65 Hz, and 2 dB or less off all above 90 Hz.
_SECTIONS = (0, 50, 0.6), (50, 65, 1.0), (60, 78, 2.0)


def high_pass_sections(rate: int) -> Floats:
    """(sections, 5) b0, b1, b2, a1 and a2, by the bilinear transform."""
    zeros, poles, quality = np.array(_SECTIONS).T
    zero, pole = np.tan(np.pi * zeros / rate), np.tan(np.pi * poles / rate)
    upper = 1 + zero**2, 2 * (zero**2 - 1), 1 + zero**2
    lower = 2 * (pole**2 - 1), 1 - pole / quality + pole**2
    sections: Floats = (np.array([*upper, *lower]) / (1 + pole / quality + pole**2)).T.copy()
    return sections


def is_stable(sections: Floats) -> bool:
    first, second = sections[:, 3], sections[:, 4]
    return bool(
        (abs(sections) < 3).all() and (second < 1).all() and (abs(first) < 1 + second).all()
    )


class HighPassed:
    """A stage that gets its samples through the filter."""

    def __init__(self, stage: Stage, sections: Floats) -> None:
        self._stage, self._sections = stage, sections
        self._memory = np.zeros((len(sections), 2))

    def push(self, samples: Samples) -> NDArray[Any]:
        filtered = np.empty_like(samples)
        _filter(samples, self._sections, self._memory, filtered)
        return self._stage.push(filtered)

    def flush(self) -> NDArray[Any]:
        return self._stage.flush()


@kernel
def _filter(samples: Samples, sections: Floats, memory: Floats, out: Samples) -> None:
    """scipy's `sosfilt` would take longer to import than a short recording takes to classify."""
    for at in range(len(samples)):
        value = np.float64(samples[at])
        for k in range(len(sections)):
            value += 1e-15  # In digital silence the memory would go subnormal, which is slow.
            filtered = sections[k, 0] * value + memory[k, 0]
            memory[k, 0] = sections[k, 1] * value + memory[k, 1] - sections[k, 3] * filtered
            memory[k, 1] = sections[k, 2] * value - sections[k, 4] * filtered
            value = filtered
        out[at] = value if abs(value) > 1e-10 else 0
