"""An excerpt as a small sound file and a small picture."""

import io

import numpy as np
import soundfile
from PIL import Image
from scipy.signal import ShortTimeFFT

from phonclass.review.page.excerpts import RATE
from phonclass.timing import Samples

#: Quiet excerpts are raised by at most 30 dB, so that a pause stays quiet and pale.
_QUIETEST = 0.03
_RANGE_DB = 55


def flac(samples: Samples) -> bytes:
    """FLAC, since every browser decodes it to the exact length, which lossy formats do not give."""
    # Twelve bits are plenty at full level, and FLAC spends nothing on the four that are zero.
    coarse = np.rint(_levelled(samples) * 1800).astype(np.int16) * 16
    file = io.BytesIO()
    soundfile.write(file, coarse, RATE, format="FLAC")
    return file.getvalue()


def spectrogram(samples: Samples) -> bytes:
    """A JPEG from 0 Hz to half of `RATE`: wideband and pre-emphasised, as in Praat."""
    window, hop = round(0.008 * RATE), round(0.001 * RATE)
    emphasised = np.diff(_levelled(samples), prepend=0)
    transform = ShortTimeFFT.from_window(
        "hann", RATE, window, window - hop, mfft=256, scale_to="magnitude"
    )
    # The padding is for excerpts shorter than a window.
    power = transform.spectrogram(
        np.pad(emphasised, (0, window)), p0=0, p1=len(samples) // hop + 1, k_offset=hop // 2
    )
    decibels = 10 * np.log10(power + 1e-12)
    paleness = ((max(decibels.max(), -30) - decibels) / _RANGE_DB).clip(0, 1)
    image = Image.fromarray((255 * paleness[::-1]).astype(np.uint8))
    file = io.BytesIO()
    image.resize((min(image.width, 640), image.height)).save(
        file, "JPEG", quality=50, optimize=True
    )
    return file.getvalue()


def _levelled(samples: Samples) -> Samples:
    return samples / np.float32(max(np.abs(samples).max(), _QUIETEST))
