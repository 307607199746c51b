"""Go on from a trained model without its corpus: new voices, and new phones."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace

import numpy as np

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank, PhoneHMM
from phonclass.hmm.gaussians import Gaussians
from phonclass.io.corpus.loading import AnnotatedRecording, Corpus
from phonclass.model.aligner import Aligner
from phonclass.model.decoder import Decoder
from phonclass.model.model import Model
from phonclass.model.record import TrainingRecord
from phonclass.quantizers.cepstra import Voice
from phonclass.quantizers.learning import Earlier, learn_more
from phonclass.quantizers.spectral import SpectralQuantizer
from phonclass.runtime.threads import Progress
from phonclass.settings import OTHERS, Settings
from phonclass.timing import Floats
from phonclass.training import fitting
from phonclass.training.aligner_fitting import fit_gaussians, phone_set_of
from phonclass.training.dataset import Dataset, Piece
from phonclass.training.fitting import Fitted
from phonclass.training.preparation import Prepared, prepare

#: The settings that are not the model's own.
_FREE = "seed", "device", "encoder"


class Update:
    """The steps of `train` that differ when it goes on from `model`."""

    def __init__(self, model: Model, settings: Settings) -> None:
        quantizer, usual = model.quantizer, Settings()
        if not isinstance(quantizer, SpectralQuantizer):
            raise PhonclassError(
                f"A {quantizer.name} model cannot be updated. It trains in seconds, so give "
                "`train` the old and the new recordings together."
            )
        if quantizer.rehearsal is None:
            raise PhonclassError(
                "This model cannot be updated: it is from before version 0.2.0, and has no "
                "statistics of its training speech, so it would forget the old voices. Give "
                "`train` the old and the new recordings together. That model can be updated."
            )
        given = [
            x.name for x in fields(usual) if getattr(settings, x.name) != getattr(usual, x.name)
        ]
        if fixed := [name for name in given if name not in _FREE]:
            option = fixed[0].replace("_", "-")
            raise PhonclassError(f"An update keeps the model's settings, so leave out --{option}.")
        if settings.device or settings.encoder:
            quantizer = quantizer.placed(settings.device, settings.encoder)
        self._model, self._quantizer, self._rehearsal = model, quantizer, quantizer.rehearsal
        states = {x: len(hmm.start) for x, hmm in zip(model.phones, model.bank.hmms, strict=True)}
        self._states = states | {OTHERS: int(np.median([*states.values()]))}
        own = model.record.settings | {"seed": settings.seed, "quantizer": quantizer.name}
        self._settings = Settings(**own)  # type: ignore[arg-type]

    def prepare(self, corpus: Corpus, jobs: int | None, progress: Progress) -> Prepared:
        """The labels are spelled as the model spells them, its pause too."""
        spelled = self._model.transcriber.in_own_labels
        items = [
            AnnotatedRecording(x, own._replace(intervals=spelled(own.intervals) or own.intervals))
            for x, own in corpus.items
        ]
        corpus = replace(corpus, items=items)
        prepared = prepare(corpus, self._settings, jobs, progress, front=self._quantizer.front)
        dataset, pause = prepared.dataset, self._model.decoder.pause
        if pause and dataset.pause is not None and dataset.pause not in self._model.phones:
            pieces = [_renamed(each, dataset.pause, pause) for each in dataset.pieces]
            dataset = replace(dataset, pieces=pieces, pause=pause)
        settings = replace(self._settings, states=self._states)
        return prepared._replace(settings=settings, dataset=dataset)

    def fit(
        self,
        prepared: Prepared,
        pieces: Sequence[Piece],
        effort: float,
        on_progress: Callable[[float], None],
    ) -> Fitted:
        model, old, pause = self._model, self._quantizer, self._model.decoder.pause
        labels = [each.label for piece in pieces for each in piece.intervals]
        phones = sorted({*model.phones, *labels})
        data = fitting.labelled_frames(prepared.dataset, pieces, phones, pause)
        steps = sum(each.steps for each in model.record.phones)
        earlier = Earlier(steps, np.array([*map(phones.index, model.phones)]), len(phones))
        assert self._rehearsal is not None
        given = old.front, old.network, self._rehearsal, data, earlier, prepared.settings.seed
        network, codebook, rehearsal, emissions = learn_more(*given, effort, on_progress)
        quantizer = replace(old, network=network, codebook=codebook, rehearsal=rehearsal)
        parts = fitting.by_phone(phones, emissions)
        new = fitting.fit_decoder(prepared, pieces, quantizer, parts, pause, lambda done: None)
        tokens = sum(each.tokens for each in model.record.phones), len(labels)
        bank = _merged_banks((model.bank, new.decoder.bank), tokens, parts)
        return new._replace(decoder=Decoder(bank, model.decoder.calibration, pause))

    def aligner(self, dataset: Dataset, decoder: Decoder) -> Aligner | None:
        """Each phone's Gaussians are the mean of the old and the new, by their steps."""
        old, phones = self._model.aligner, decoder.bank.phones
        phone_set = phone_set_of(dataset, phones, decoder.pause)
        if old is None or phone_set is None:
            return old if phones == self._model.phones else None
        new, steps = fit_gaussians(dataset, phone_set, dataset.pieces), np.zeros((2, len(phones)))
        places = decoder.bank.indices(old.phones)
        steps[0, places] = [each.steps + 1 for each in self._model.record.phones]
        for piece in dataset.pieces:
            own = decoder.bank.indices(each.label for each in piece.intervals)
            np.add.at(steps[1], own, np.diff(piece.spans)[:, 0])
        shares = steps[0, places] / steps[:, places].sum(axis=0)

        def mixed(before: Floats, now: Floats) -> Floats:
            table = now.copy()
            table[places] += ((before - now[places]).T * shares).T
            return table

        return replace(
            old,
            phones=phones,
            gaussians=Gaussians(*map(mixed, old.gaussians, new.gaussians)),
            priors=decoder.bank.priors,
            offsets=mixed(old.offsets, new.offsets),
            voice=Voice(*np.average([old.voice, new.voice], axis=0, weights=steps.sum(axis=1))),
        )

    def record(self, new: TrainingRecord) -> TrainingRecord:
        """The amounts are those of all training. What was held out is of the new recordings."""
        old = self._model.record
        before = {each.phone: each for each in old.phones}
        phones = [
            x._replace(tokens=x.tokens + was.tokens, steps=x.steps + was.steps)
            if (was := before.get(x.phone))
            else x
            for x in new.phones
        ]
        return new._replace(
            recordings=old.recordings + new.recordings,
            seconds=old.seconds + new.seconds,
            phones=phones,
            fingerprints=sorted({*old.fingerprints, *new.fingerprints}),
            transcribed=old.transcribed + new.transcribed,
        )


def _renamed(piece: Piece, old: str, new: str) -> Piece:
    intervals = [x._replace(label=new) if x.label == old else x for x in piece.intervals]
    return piece._replace(intervals=intervals, copies=[_renamed(x, old, new) for x in piece.copies])


def _merged_banks(
    banks: Sequence[Bank], tokens: Sequence[int], emissions: dict[str, Floats]
) -> Bank:
    """As if counted on both corpora. The symbols are new, so the emissions are the network's."""
    phones = tuple(emissions)
    counts, moments = np.zeros((2, len(phones))), np.zeros((len(phones), 2))
    pairs = np.zeros((len(phones), len(phones)))
    for own, bank, total in zip(counts, banks, tokens, strict=True):
        at, (means, spreads) = [*map(phones.index, bank.phones)], bank.durations.T
        own[at] = total * bank.priors
        pairs[np.ix_(at, at)] += own[at, None] * bank.bigram
        moments[at] += own[at, None] * np.column_stack([means, means**2 + spreads**2])
    hmms = []
    for phone, weights in zip(phones, counts.T, strict=True):
        known = [bank[phone] for bank in banks if phone in bank.phones]
        start, transition, exit = (
            np.average([getattr(x, name) for x in known], axis=0, weights=weights[weights > 0])
            for name in ("start", "transition", "exit")
        )
        emission = fitting.parts_of_states(len(start)) @ emissions[phone]
        hmms.append(PhoneHMM(start, transition, emission.astype(np.float32).astype(float), exit))
    priors, (means, squares) = counts.sum(axis=0) / counts.sum(), moments.T / counts.sum(axis=0)
    pairs += priors  # A phone of one corpus may follow one of the other.
    durations = np.column_stack([means, np.sqrt(squares - means**2)])
    return Bank(phones, tuple(hmms), priors, pairs / pairs.sum(axis=1, keepdims=True), durations)
