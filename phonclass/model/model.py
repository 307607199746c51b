"""A quantizer and a bank together: everything that a trained model does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isclose, isfinite
from numbers import Real
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError, check_numbers
from phonclass.hmm.bank import Bank, Priors, checked_symbols
from phonclass.hmm.tracker import PAPER_FLOOR, Tracker
from phonclass.io.corpus.utterances import Utterance
from phonclass.model.aligner import Aligner
from phonclass.model.decoder import Decoder
from phonclass.model.familiarity import warn_of_distance
from phonclass.model.lexicons import load_lexicon
from phonclass.model.listening import Channel, hear, listen
from phonclass.model.record import TrainingRecord
from phonclass.model.reporting import warn_of_doubts, warn_of_lacks
from phonclass.model.results import Alignment, Classification, Posteriors, Segment
from phonclass.model.storage import read_model, write_model
from phonclass.model.stream import PosteriorStream, Sharpener
from phonclass.model.transcript import Transcriber, Transcript, align_transcript
from phonclass.quantizers.base import Quantizer
from phonclass.settings import Engine, Mode
from phonclass.timing import Grid, Interval, Steps

Signal = ArrayLike | Steps
#: Weights by name or in order, or the training set's shares, or equal ones.
PriorChoice = Priors | Literal["learned", "uniform"] | None


@dataclass(frozen=True, eq=False)
class Model:
    """A trained model. Get one from `phonclass.train` or `phonclass.load`.

    The methods take mono samples and their rate. Without a rate they take symbols: an array, or
    the `Steps` that `quantize` gave. All times are in seconds.
    """

    quantizer: Quantizer
    decoder: Decoder
    record: TrainingRecord
    #: Gaussians, which help to align audio. Symbols are aligned by the bank alone.
    aligner: Aligner | None = None

    @property
    def bank(self) -> Bank:
        return self.decoder.bank

    @property
    def phones(self) -> tuple[str, ...]:
        """The classes, with the empty label for the background if there is one."""
        return self.bank.phones

    @cached_property
    def transcriber(self) -> Transcriber:
        return Transcriber(self.phones, self.decoder.pause)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file. An earlier file stays whole until the new one is."""
        write_model(path, (self.quantizer, self.decoder, self.record, self.aligner))

    def quantize(self, samples: Signal, rate: float | None = None) -> Steps:
        if rate is not None and not isinstance(rate, Real):
            raise PhonclassError(
                "The second argument is the sample rate. With symbols there is none, so name the "
                "argument: intervals=... or phones=..."
            )
        if isinstance(samples, Steps):
            if not isclose(samples.grid.step, self.quantizer.grid.step, rel_tol=1e-3):
                raise PhonclassError(
                    f"The symbols are {samples.grid.step:g} s apart, but the model's are "
                    f"{self.quantizer.grid.step:g} s. Quantize the audio with this model."
                )
            steps = samples._replace(symbols=checked_symbols(samples.symbols, self.bank.n_symbols))
        elif rate is not None:
            steps = self.quantizer.quantize(samples, rate)
        elif not self.quantizer.reads_audio:
            symbols, grid = checked_symbols(samples, self.bank.n_symbols), self.quantizer.grid
            steps = Steps(symbols, grid, grid.edge(len(symbols)))
        else:
            raise PhonclassError("Give the sample rate beside the samples.")
        if not len(steps.symbols):
            raise PhonclassError("There are no symbols.")
        return steps

    def classify(
        self,
        samples: Signal,
        rate: float | None = None,
        intervals: Sequence[Interval | tuple[float, float]] | None = None,
        *,
        context: bool = True,
        priors: PriorChoice = None,
        stop_at: float | None = None,
        engine: Engine = "compiled",
    ) -> Classification:
        """One answer for each interval, or for the whole recording. Labels are never read.

        Args:
            context: Whether intervals that touch inform each other through the bigram.
            priors: Equal for the paper's algorithm, and learned otherwise, unless given.
            stop_at: Run the tracker's fixed mode, and answer once a posterior gets this high.
        """
        check_numbers(stop_at=stop_at)
        steps = self.quantize(samples, rate)
        whole = [(max(steps.grid.edge(0), min(steps.grid.first, 0)), steps.duration)]
        given = checked_intervals(whole if intervals is None else intervals)
        checked = [_within(each, steps) for each in given]
        shares = self._priors(priors, self.decoder.answers)
        answers = self.decoder.classify(
            steps, checked, context=context, priors=shares, engine=engine, stop_at=stop_at
        )
        if answers.unfamiliar:
            warn_of_distance()
        return answers

    def track(
        self,
        samples: Signal,
        rate: float | None = None,
        *,
        mode: Mode | None = None,
        floor: float | None = None,
        priors: PriorChoice = None,
        lag: float = 0.0,
        engine: Engine = "compiled",
    ) -> Posteriors:
        """Each phone's posterior at every step. The options are those of `stream`."""
        steps = self.quantize(samples, rate)
        stream = self.stream(
            steps.grid, mode=mode, floor=floor, priors=priors, lag=lag, engine=engine
        )
        return Posteriors.join([stream.push(steps.symbols), stream.flush()])

    def stream(
        self,
        rate: float | Grid | None = None,
        *,
        mode: Mode | None = None,
        floor: float | None = None,
        priors: PriorChoice = None,
        lag: float = 0.0,
        engine: Engine = "compiled",
        live: bool = True,
    ) -> PosteriorStream:
        """Posteriors as the audio comes: `push` samples at `rate`, and `flush` at the end.

        Args:
            rate: Without it, or given the `Grid` that they lie on, the stream takes symbols.
            mode: "floor" for `waveform` models and "switching" for others, unless given or
                implied by `floor` or `lag`.
            floor: The least posterior in the mode "floor"; 0.001 unless given.
            priors: Learned in the switching mode, and equal in the paper's, unless given.
            lag: How many seconds of later audio each row waits for.
            live: False allows a quantizer that is not causal, whose rows come many seconds late.
        """
        check_numbers(lag=lag, floor=floor)
        if not 0 <= (lag := float(lag or 0)) < np.inf:
            raise PhonclassError(f"The lag must be 0 or more, not {lag}.")
        if mode is None:
            usual = (
                self.quantizer.default_mode if floor is None and engine == "compiled" else "floor"
            )
            mode = "switching" if lag else usual
        if mode == "floor" and floor is None:
            floor = min(PAPER_FLOOR, 0.5 / len(self.phones))
        calibration, switching = self.decoder.calibration, mode == "switching"
        lag_steps = int(lag / self.quantizer.grid.step + 1e-6)
        tracker = Tracker(
            self.bank,
            floor,
            priors=self._priors("learned" if switching and priors is None else priors, self.phones),
            mode=mode,
            engine=engine,
            lag=lag_steps,
            scale=calibration.track_scale if switching or calibration.weighted else 1.0,
        )
        sharpener = Sharpener(1.0, None, calibration.track_trust)
        if switching:
            sharpness = calibration.sharpness_at(lag_steps)
            sharpener = Sharpener(sharpness, self.decoder.facts, calibration.track_trust)
        if rate is None or isinstance(rate, Grid):
            return PosteriorStream(None, tracker, rate or self.quantizer.grid, sharpener)
        if live and not isfinite(self.quantizer.lookahead):
            raise PhonclassError(
                f"The {self.quantizer.name} quantizer is not causal, so it cannot follow a live "
                "stream. Give a file, or train with --quantizer spectral --lookahead 30."
            )
        return PosteriorStream(self.quantizer.stream(rate), tracker, self.quantizer.grid, sharpener)

    def segment(self, samples: Signal, rate: float | None = None) -> list[Segment]:
        """The phones and their boundaries, with no transcript. They cover the whole recording."""
        return self.decoder.segment(self.quantize(samples, rate))

    def align(
        self, samples: Signal, rate: float | None = None, phones: Sequence[str] | str = ()
    ) -> list[Segment]:
        """One segment for each of `phones`, in order. A pause between two is left as a gap.

        Each posterior is judged without the string, so that of a wrong phone is low. Sound that
        the string lacks is a gap too, and a run of phones that were not said is left out. Both
        draw a warning.
        """
        (transcript,) = self.transcriber([checked_phones(phones)])
        return to_segments(self._aligned(transcript, samples, rate))

    def align_words(
        self,
        samples: Signal,
        rate: float | None = None,
        text: str = "",
        *,
        dictionary: str | PathLike[str] | None = None,
        language: str | None = None,
    ) -> Alignment:
        """The times of the words of `text`, and of their phones.

        Args:
            dictionary: A pronouncing dictionary's path, or "ipa" for words that are typed in IPA.
            language: espeak-ng's code, to pronounce the words that the dictionary lacks, or all.
        """
        (transcript,) = self.transcriber([checked_text(text)], load_lexicon(dictionary, language))
        return self._aligned(transcript, samples, rate)

    def _aligned(self, transcript: Transcript, samples: Signal, rate: float | None) -> Alignment:
        if isinstance(rate, Real) and not isinstance(samples, Steps):
            channel = listen([samples], rate, self.quantizer, self.aligner is not None)
        else:
            channel = Channel(steps := self.quantize(samples, rate), None, steps.duration)
        (heard,) = hear([Utterance("")], {None: channel}, self.decoder, self.aligner)
        return reported(align_transcript(heard, transcript))

    def _priors(self, choice: PriorChoice, phones: Sequence[str]) -> Priors | None:
        if not isinstance(choice, str):
            return choice
        if choice not in ("learned", "uniform"):
            raise PhonclassError(f"The priors are 'learned', 'uniform' or weights, not {choice!r}.")
        learned = self.bank.priors[self.bank.indices(phones)]
        return learned if choice == "learned" else np.ones(len(phones))


def load(
    path: str | PathLike[str], *, device: str | None = None, encoder: str | None = None
) -> Model:
    """Read a model file. One that is damaged, foreign or from a newer release is refused.

    `device` is where a pretrained encoder runs; a GPU if there is one, unless given.
    `encoder` is where its weights are, if they have moved since training.
    """
    quantizer, decoder, record, aligner = read_model(path)
    return Model(quantizer.placed(device, encoder), decoder, record, aligner)


def checked_phones(phones: Any) -> list[list[str]]:
    """Each in a group of its own, so that a pause may come between any two."""
    given = phones.split() if isinstance(phones, str) else phones
    given = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(each, str) for each in given):
        raise PhonclassError(f'The phones must be like "w ah n" or a list of such, not {phones!r}.')
    return [[each] for each in given]


def checked_text(text: Any) -> str:
    if not isinstance(text, str):
        raise PhonclassError(f"The text must be a string of words, not {text!r:.60}.")
    return text


def reported(found: Alignment) -> Alignment:
    warn_of_lacks(found.unknown, found.borrowed)
    warn_of_doubts([("", found)])
    return found


def to_segments(found: Alignment) -> list[Segment]:
    return [Segment(*each[:3], each.posterior or 0.0) for each in found.phones]


def checked_intervals(intervals: Any) -> list[Interval]:
    """From pairs of times, each perhaps with a label."""
    try:
        return [
            Interval(float(a), float(b), str(rest[0]) if rest else "") for a, b, *rest in intervals
        ]
    except (TypeError, ValueError):
        raise PhonclassError(
            f"Intervals must be a list like [(0.1, 0.2), (0.2, 0.4)], not {intervals!r:.60}."
        ) from None


def _within(interval: Interval, steps: Steps) -> Interval:
    start, end, _ = interval
    earliest = (
        min(steps.grid.edge(0), 0) if steps.grid.first <= steps.grid.step else steps.grid.edge(0)
    )
    if not (start < end < np.inf and -np.inf < start < steps.duration and end > earliest):
        raise PhonclassError(
            f"The interval from {start:g} to {end:g} s is empty, or is not in the recording, "
            f"which ends at {steps.duration:g} s."
        )
    return interval
