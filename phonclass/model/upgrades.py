"""Bring a stored model up to the latest format, before anything in it is validated."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _add_gaussians(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header["gaussians"] = None
    header["training"]["transcribed"] = 0


def _add_conditions(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    """No filter, a level that follows every peak, and confidence that is the same for all audio."""
    settings, calibration = header["quantizer_settings"], header["calibration"]
    if header["quantizer"] in ("spectral", "pretrained"):
        settings["cues"], arrays["quantizer/taps"] = 0, np.zeros(1, np.int64)
        arrays["quantizer/high_pass"] = np.zeros((0, 5))
        arrays["quantizer/followers"] = np.array([[1, 0.002 * np.log(10), 0]])
    if header["quantizer"] == "pretrained":
        settings["layers"] = [settings.pop("layer")]
    trust = {"vagueness": 0, "misfit": 100, "vague_misfit": 0}
    for name in ("in_context", "alone"):
        calibration[name] |= {"vague_likelihood": 0, "vague_prior": 0, "trust": trust}
    calibration["confidence"] += [0] * 4
    calibration |= {"stopping": [1, 0], "track_trust": trust, "segment_trust": trust}
    calibration["vaguest"] = None


#: The first takes version 1 to 2, and so on. Each edits the header and the arrays in place.
STEPS: list[Callable[[dict[str, Any], dict[str, Any]], None]] = [_add_gaussians, _add_conditions]


def latest_version() -> int:
    return 1 + len(STEPS)


def upgrade(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    for step in STEPS[header["version"] - 1 :]:
        step(header, arrays)
