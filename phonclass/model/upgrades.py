"""Bring a stored model up to the latest format, before anything in it is validated."""

from collections.abc import Callable
from typing import Any


def _add_gaussians(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    header["gaussians"] = None
    header["training"]["transcribed"] = 0


#: The first takes version 1 to 2, and so on. Each edits the header and the arrays in place.
STEPS: list[Callable[[dict[str, Any], dict[str, Any]], None]] = [_add_gaussians]


def latest_version() -> int:
    return 1 + len(STEPS)


def upgrade(header: dict[str, Any], arrays: dict[str, Any]) -> None:
    for step in STEPS[header["version"] - 1 :]:
        step(header, arrays)
