"""What the recipes share: the option `-o DIR`, the look of the figures, and claims that can fail.

A recipe calls `begin`, draws on `panels`, calls `save`, and then makes its claims, so that the
figure is there to look at when one of them fails.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from PIL import Image

from phonclass import PhoneHMM

ROOT = Path(__file__).resolve().parents[1]
CORPORA = ROOT / "corpora"

#: Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]
#: The line for whatever the theory predicts.
PREDICTED: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.0}

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
}


def begin(description: str | None) -> Path:
    """Read the command line and set the style. Gives the folder for the figures."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=ROOT / "build" / "figures",
        metavar="DIR",
        help="the folder for the figures (default: build/figures)",
    )
    folder: Path = parser.parse_args().output
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {folder}: {error.strerror}")
    matplotlib.rcParams.update(_STYLE)
    return folder


def panels(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """As `pyplot.subplots`, with no window. `size` is in inches."""
    figure = Figure(
        figsize=size or (6.0 if columns == 1 else 8.4, 3.1 * rows), layout="constrained"
    )
    return figure, figure.subplots(rows, columns, **options)


def plain_ticks(*log_axes: Axis) -> None:
    """Label short logarithmic axes with plain numbers: 10, 20, 50, 100."""
    for axis in log_axes:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")


def save(figure: Figure, path: Path) -> None:
    """Write a PNG with a palette, which is a third of the size."""
    figure.savefig(path, dpi=120)
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    small.save(path, optimize=True)
    print(f"wrote   {path}")


def claim(holds: bool | np.bool_, measured: str) -> None:
    """Print what was measured, and exit with an error unless the claim about it holds."""
    if not holds:
        sys.exit(f"FAILED  {measured}")
    print(f"holds   {measured}", flush=True)


def random_model(rng: np.random.Generator, states: int, symbols: int) -> PhoneHMM:
    """A model with β ≥ 0.2 / states and γ ≥ 0.2 / symbols, so the theorems apply to it."""
    transition = 0.8 * rng.dirichlet(np.full(states, 0.5), states) + 0.2 / states
    emission = 0.8 * rng.dirichlet(np.full(symbols, 0.5), states) + 0.2 / symbols
    return paper_model(transition, emission)


def paper_model(transition: Any, emission: Any) -> PhoneHMM:
    """The model (P, Q), uniform one transition before the first symbol (equation 23)."""
    moves = np.array(transition, np.float64)
    exits = np.full(len(moves), 0.01)
    return PhoneHMM(moves.mean(axis=0), moves, np.array(emission, np.float64), exits)
