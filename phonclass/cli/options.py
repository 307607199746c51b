"""Options that several subcommands have."""

from contextlib import suppress
from dataclasses import asdict, dataclass
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from phonclass.settings import (
    DEFAULT_ENCODER,
    OTHERS,
    Engine,
    Method,
    QuantizerName,
    Settings,
    Topology,
)

if TYPE_CHECKING:
    from phonclass.io import CorpusOptions
    from phonclass.model.model import Model, PriorChoice
    from phonclass.model.transcript import Said
    from phonclass.text.lexicon import Lexicon

TableFormat = Literal["table", "csv", "jsonl"]
ReportFormat = Literal["table", "json"]

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")]
# Not a Path, which would take ./builtin for builtin.
ModelOrBuiltin = Annotated[
    str, Argument(metavar="MODEL", help="A file that `train` wrote, or the word builtin.")
]
AudioPath = Annotated[
    Path, Argument(metavar="AUDIO", help="A recording, a file of symbols, or - for standard input.")
]
Inputs = Annotated[
    list[Path], Argument(metavar="INPUT...", help="Recordings, or folders to search for them.")
]
Corpora = Annotated[
    list[Path], Argument(metavar="CORPUS...", help="Labelled recordings, or folders of them.")
]
Output = Annotated[
    Path | None,
    Option("-o", "--output", metavar="FILE", help="Write here, not to standard output."),
]
FORMAT_HELP = "By the suffix of -o unless given; else a table on a terminal, and CSV in a pipe."
Quiet = Annotated[bool, Option("-q", "--quiet", help="No progress or notes. Warnings still show.")]
Jobs = Annotated[
    int | None, Option("-j", "--jobs", min=1, metavar="N", help="Cores to use; all unless given.")
]
SkipBad = Annotated[bool, Option("--skip-bad", help="Go on without bad files, and count them.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace results that were edited, and others' files too.")
]
NoContext = Annotated[
    bool, Option("--no-context", help="Judge each interval alone, without its neighbours.")
]
EngineOption = Annotated[
    Engine, Option(help="hmmlearn gives the same results by its own routines.")
]
Device = Annotated[
    str | None,
    Option(metavar="cpu|cuda|mps", help="For the pretrained encoder; a GPU if there is one."),
]
Subsample = Annotated[
    int | None, Option(min=1, metavar="N", help="waveform: keep every Nth sample. [default: 5]")
]
Levels = Annotated[
    int | None,
    Option(
        min=2,
        metavar="N",
        help="waveform: the levels (16). Files of symbols: how many symbols there are.",
    ),
]
SampleRate = Annotated[
    int | None,
    Option(min=1, metavar="HZ", help="waveform: the rate to resample to. [default: 10000]"),
]
Start = Annotated[float | None, Option(min=0, metavar="SECONDS", help="Where the stretch begins.")]
End = Annotated[float | None, Option(min=0, metavar="SECONDS", help="Where the stretch ends.")]
PriorsText = Annotated[
    str | None,
    Option("--priors", metavar="PRIORS", help="learned, uniform, or weights such as ah=0.7,n=0.3."),
]


def model_file(name: str) -> Path | None:
    return None if name == "builtin" else Path(name)


def is_model(path: Path) -> bool:
    """Whether a file claims to be a model, whole or not."""
    with suppress(OSError):
        if path.is_file():  # Looking into a pipe would use up its start.
            with path.open("rb") as file:
                return file.read(2) == b"PK"
    return False


@dataclass
class Loading:
    device: Device = None
    encoder: Annotated[
        str | None,
        Option(metavar="FOLDER", help="Where the pretrained encoder is, if it has moved."),
    ] = None

    def load(self, path: Path) -> "Model":
        from phonclass.model.model import load

        # A worker on a cluster has another working folder.
        moved = self.encoder and Path(self.encoder).is_dir()
        encoder = str(Path(str(self.encoder)).absolute()) if moved else self.encoder
        return load(path, device=self.device, encoder=encoder)


@dataclass
class Words:
    dictionary: Annotated[
        str | None,
        Option(
            metavar="FILE|ipa",
            help="Transcripts are words, and this pronounces them. ipa: they are typed in IPA.",
        ),
    ] = None
    language: Annotated[
        str | None,
        Option(metavar="CODE", help="espeak-ng pronounces the words that no dictionary has."),
    ] = None

    def lexicon(self, label_map: str | None) -> "Lexicon | None":
        from phonclass.model.lexicons import load_lexicon

        if self.dictionary is None and self.language is None:
            return None
        return load_lexicon(self.dictionary, self.language, label_map)


@dataclass
class Saying:
    """What every input says, in place of its own transcript."""

    text: Annotated[
        str | None, Option(metavar='"She had..."', help="The words of every input.")
    ] = None
    phones: Annotated[
        str | None,
        Option(metavar='"w ah n"', help="The phones of every input, with spaces between."),
    ] = None
    transcript: Annotated[
        Path | None, Option(metavar="FILE", help="The same, read from a file of any name.")
    ] = None

    def check(self, words: Words) -> None:
        has_words = words != Words()
        if sum(each is not None for each in vars(self).values()) > 1:
            raise typer.BadParameter("give only one of --text, --phones and --transcript.")
        if self.text is not None and not has_words:
            raise typer.BadParameter("words need --dictionary or --language.", param_hint="--text")
        if self.phones is not None and has_words:
            raise typer.BadParameter(
                "phones need no --dictionary or --language. For words, give --text.",
                param_hint="--phones",
            )

    def said(self, options: "CorpusOptions") -> "Said | None":
        from phonclass.io import read_transcript
        from phonclass.io.corpus.label_map import map_labels
        from phonclass.io.corpus.utterances import read_words

        if options.has_words:
            return read_words(self.transcript, options) if self.transcript else self.text
        phones = None if self.phones is None else self.phones.split()
        phones = read_transcript(self.transcript, tier=options.tier) if self.transcript else phones
        return None if phones is None else [[x] for x in map_labels(phones, options.label_map)]


@dataclass
class AudioReading:
    channel: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The channel, from 1. Else the tier's speaker's, or all."),
    ] = None
    rate: Annotated[
        int | None, Option(min=1, metavar="HZ", help="The rate of raw 16-bit audio with no header.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return asdict(self)

    def options(self, words: Words | None = None) -> "CorpusOptions":
        from phonclass.io.corpus.loading import split_options

        return split_options(self.keywords() | (asdict(words) if words else {}))[0]


@dataclass
class FileReading(AudioReading):
    include: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Only files whose name, path or folder matches. Repeatable."),
    ] = None
    exclude: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Leave out files that match. Repeatable.")
    ] = None


@dataclass
class Reading(FileReading):
    tier: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A tier's name, or its number from 1. Repeat it for an order of preference, or "
            "for several speakers' words. [default: phones]",
        ),
    ] = None
    labels: Annotated[
        Path | None, Option(metavar="PATH", help="A folder of label files, or one file for all.")
    ] = None
    label_map: Annotated[
        str | None, Option(metavar="timit39|FILE", help="Rename, merge or drop labels.")
    ] = None
    label_unit: Annotated[
        Literal["seconds", "ms", "samples", "htk"] | None,
        Option(help="The unit of the labels' times, where the files do not settle it."),
    ] = None
    only: Annotated[str | None, Option(metavar="ah,n", help="Use only these labels.")] = None

    def refuse_only(self) -> None:
        """For commands that pick no labelled intervals, on which `--only` would do nothing."""
        if self.only is not None:
            raise typer.BadParameter(
                "give it to `train`: this command uses all the model's phones.", param_hint="--only"
            )


@dataclass
class Training:
    quantizer: Annotated[
        QuantizerName | None,
        Option(help="How audio becomes symbols; waveform is the paper's. [default: spectral]"),
    ] = None
    states: Annotated[
        str | None,
        Option(metavar="N|ah=12,n=17", help="States of each phone. [default: 3; waveform: 12]"),
    ] = None
    topology: Annotated[
        Topology | None, Option(help="[default: left-to-right; waveform and symbols: ergodic]")
    ] = None
    method: Annotated[
        Method,
        Option(help="supervised only counts, with equal parts of an interval as its states."),
    ] = Settings.method
    no_background: Annotated[
        bool, Option("--no-background", help="Learn no class from the unlabelled stretches.")
    ] = False
    lookahead: Annotated[
        float | None,
        Option(
            min=0, metavar="MS", help="spectral: later audio that a step may use. [default: 120]"
        ),
    ] = None
    sample_rate: SampleRate = None
    subsample: Subsample = None
    levels: Levels = None
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"pretrained: a Hugging Face name or a folder. [default: {DEFAULT_ENCODER}]",
        ),
    ] = None
    layer: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="pretrained: the layer; chosen on held-out data unless given."
        ),
    ] = None
    device: Device = None
    smoothing: Annotated[
        float,
        Option(metavar="COUNT", help="The pseudo-count that keeps every probability positive."),
    ] = Settings.smoothing
    iterations: Annotated[
        int, Option(min=1, metavar="N", help="The cap on Baum-Welch's iterations.")
    ] = Settings.iterations
    restarts: Annotated[
        int, Option(min=1, metavar="N", help="Random starts of an ergodic model.")
    ] = Settings.restarts
    engine: EngineOption = Settings.engine
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same model.")] = (
        Settings.seed
    )

    def keywords(self) -> dict[str, Any]:
        given = asdict(self)
        given["background"] = not given.pop("no_background")
        if self.lookahead is not None:
            given["lookahead"] = self.lookahead / 1000
        if self.states is not None:
            given["states"] = by_phone(self.states, int, "--states", "3 or ah=12,n=17")
        return given


def by_phone(text: str, number: type, option: str, example: str) -> dict[str, Any]:
    """Read `a=1,b=2`. A number by itself is for all other phones."""
    from phonclass.io import clean_label

    try:
        parts = [part.rpartition("=") for part in text.split(",") if part.strip()]
        return {clean_label(name) if sign else OTHERS: number(value) for name, sign, value in parts}
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not like {example}.", param_hint=option) from None


def check_stretch(start: float | None, end: float | None) -> None:
    if not (start or 0) < (inf if end is None else end):
        raise typer.BadParameter("it must come before --end.", param_hint="--start")


def parse_priors(text: str | None, phones: tuple[str, ...]) -> "PriorChoice":
    if text is None or text in ("learned", "uniform"):
        return text
    if "=" not in text:
        if len(numbers := text.split(",")) != len(phones):
            raise typer.BadParameter(
                f"give learned, uniform, ah=0.7,n=0.3, or {len(phones)} weights in order.",
                param_hint="--priors",
            )
        text = ",".join(map("=".join, zip(phones, numbers, strict=True)))
    weights = by_phone(text, float, "--priors", "learned, uniform or ah=0.7,n=0.3")
    others = dict.fromkeys(phones, weights.pop(OTHERS)) if OTHERS in weights else {}
    return others | weights
