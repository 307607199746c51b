"""Write a figure to a file."""

import warnings
from os import PathLike
from pathlib import Path

from matplotlib.figure import Figure

from phonclass.errors import PhonclassError, warn
from phonclass.io import atomic_write

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_figure_path(path: str | PathLike[str]) -> None:
    """Refuse a path that `save_figure` would, before any work goes into the figure."""
    if Path(path).suffix.lower() not in SUFFIXES:
        raise PhonclassError(f"{path}: a figure's name must end in one of {', '.join(SUFFIXES)}.")
    if Path(path).is_dir():
        raise PhonclassError(f"{path}: is a folder. Give the name of a file for the figure.")


def save_figure(figure: Figure, path: str | PathLike[str]) -> None:
    """Write the format that the suffix names. An earlier file stays whole until the new one is."""
    check_figure_path(path)
    with warnings.catch_warnings(record=True) as caught, atomic_write(path, binary=True) as file:
        warnings.simplefilter("always")
        figure.savefig(file, format=Path(path).suffix[1:].lower())
    # matplotlib warns of every missing glyph, each time that it lays the figure out.
    others = [each for each in caught if "missing from font" not in str(each.message)]
    if len(others) < len(caught):
        warn(
            f"{path}: the font lacks some characters, which are drawn as boxes. Name a font that "
            "has them as font.family in a matplotlibrc file."
        )
    for each in others:
        warnings.warn(each.message, stacklevel=2)
