"""The leading phones of a live stream, drawn in place on a terminal."""

from collections import deque
from collections.abc import Iterable

from rich.bar import Bar
from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from phonclass.io import visible
from phonclass.model.results import Posteriors

_LEADERS = 5
#: A phone joins the line of those heard once it has led for this many seconds.
_HELD = 0.03


def show(parts: Iterable[Posteriors]) -> None:
    heard: deque[str] = deque(maxlen=24)
    leader, since = None, 0.0
    with Live(Text("Listening..."), refresh_per_second=15) as live:
        for part in filter(len, parts):
            for time, label in zip(part.times, part.labels, strict=True):
                if label != leader:
                    leader, since = label, time
                if time - since >= _HELD - 1e-6 and (not heard or heard[-1] != label):
                    heard.append(label)
            live.update(_view(part, heard))


def _view(part: Posteriors, heard: Iterable[str]) -> RenderableType:
    bars = Table.grid(padding=(0, 1))
    bars.add_column(min_width=12)
    latest = part.posteriors[-1]
    for rank, phone in enumerate(latest.argsort()[::-1][:_LEADERS]):
        name = Text(visible(part.phones[phone]) or "(background)", "" if rank else "bold")
        bar = Bar(1, 0, latest[phone], width=40, color="blue" if rank else "green")
        bars.add_row(name, bar, f"{latest[phone]:4.0%}")
    line = " ".join(visible(label) or "·" for label in heard)
    clock = Text(f"{part.times[-1]:.2f} s   Ctrl-C to stop", "dim")
    return Group(clock, bars, Text(line, no_wrap=True))
