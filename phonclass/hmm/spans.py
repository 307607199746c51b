"""Stretches with known boundaries: their likelihoods, and their posteriors in context."""

import numpy as np
from numpy.typing import NDArray

from phonclass.hmm import forward
from phonclass.hmm.bank import Bank
from phonclass.hmm.packing import Packed, emission_table, pack
from phonclass.runtime.compiling import kernel
from phonclass.timing import Floats, Ints


class SpanScorer:
    """Scores spans of checked symbols under every phone, with likelihoods to the power `scale`.

    Without `whole`, a span is any stretch of a phone, as in the paper. With it, the span is the
    phone from start to end, and its length is given: the score says nothing about duration.
    """

    def __init__(self, bank: Bank, *, whole: bool, scale: float = 1.0) -> None:
        self._packed = pack(bank, ending=whole)
        self._table = emission_table(bank, scale)
        self._whole = whole
        self._of_length: dict[int, Floats] = {}

    def __call__(self, symbols: Ints, spans: Ints) -> Floats:
        """(spans, phones) log-likelihoods."""
        scores = _score(self._packed, self._table, symbols, spans, self._whole)
        if self._whole and len(spans):
            lengths = (spans[:, 1] - spans[:, 0]).tolist()
            if new := sorted({each for each in lengths if each not in self._of_length}):
                logs = _log_lengths(self._packed, np.array(new))
                self._of_length.update(zip(new, np.where(np.isfinite(logs), logs, 0), strict=True))
            scores -= [self._of_length[length] for length in lengths]
        return scores


def implied_durations(bank: Bank, lengths: Ints) -> Floats:
    """(N, phones) the log probability of lasting N lengths, by the transitions and the exits."""
    return _log_lengths(pack(bank, ending=True), lengths)


def _log_lengths(bank: Packed, lengths: Ints) -> Floats:
    anything, blank = np.ones((1, len(bank.start))), np.zeros(lengths.max(), np.int64)
    return _score(bank, anything, blank, np.column_stack([0 * lengths, lengths]), whole=True)


def _score(bank: Packed, table: Floats, rows: Ints, spans: Ints, whole: bool) -> Floats:
    scores: Floats = np.empty((len(spans), bank.phones))
    end = bank.exit if whole else np.ones_like(bank.exit)
    forward.score_spans(bank, forward.begin(bank), table, rows, spans, end, scores)
    return scores


def softmax(scores: Floats) -> Floats:
    weights: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True, initial=-np.inf))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def in_context(scores: Floats, touching: NDArray[np.bool_], affinity: Floats) -> Floats:
    """Each span's posteriors in a chain, given every span's log scores.

    Where `touching[i]`, spans i - 1 and i are linked: the phones a, b weigh `affinity[a, b]`.
    """
    evidence = softmax(scores)
    before, after = np.ones((2, *evidence.shape))
    _pass_messages(evidence, touching, affinity, before, 1)
    _pass_messages(evidence, touching, affinity.T.copy(), after, -1)
    joint: Floats = before * evidence * after
    joint /= joint.sum(axis=1, keepdims=True)
    return joint


@kernel
def _pass_messages(
    evidence: Floats, touching: NDArray[np.bool_], affinity: Floats, messages: Floats, way: int
) -> None:
    count, phones = evidence.shape
    for link in range(1, count):
        target = link if way > 0 else count - 1 - link
        source = target - way
        if touching[max(source, target)]:
            total = 0.0
            for a in range(phones):
                messages[target, a] = 0.0
                total += messages[source, a] * evidence[source, a]
            for a in range(phones):
                share = messages[source, a] * evidence[source, a] / total
                for b in range(phones):
                    messages[target, b] += share * affinity[a, b]
