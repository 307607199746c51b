"""How a subcommand's `--help` looks: names as a manual writes them, without Python's types."""

import re
from typing import Any

from typer.core import TyperCommand

_BOUNDS = re.compile(r"\s+\[x>=[\d.]+\]|; x>=[\d.]+")


class PlainHelp(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = [each for each in self.get_params(ctx) if each.param_type_name == "option"]
        records = filter(None, (each.get_help_record(ctx) for each in options))
        with formatter.section("Arguments"):
            formatter.write_dl(self._arguments())
        with formatter.section("Options"):
            rows = [(re.sub("[<>]", "", name), _BOUNDS.sub("", text)) for name, text in records]
            formatter.write_dl(rows, col_max=24)

    def _arguments(self) -> list[tuple[str, str]]:
        params: list[Any] = self.params
        return [(each.metavar, each.help) for each in params if each.param_type_name == "argument"]
