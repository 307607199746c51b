"""Train a bank to tell its phones apart: a conditional random field with hidden states.

A phone's likelihood of a sequence is a partition function over the paths, so its gradient is the
expected counts. The gradient of log P(phone | symbols) is then the counts under the true phone,
less the counts under every phone weighed by its posterior.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from phonclass.errors import PhonclassError
from phonclass.hmm.bank import Bank, checked_symbols
from phonclass.hmm.expectation import Batch
from phonclass.hmm.spans import SpanScorer, softmax
from phonclass.hmm.theory.rates import check_bank
from phonclass.hmm.theory.sampling import check_count
from phonclass.timing import Floats

SequencesByPhone = Mapping[str, Sequence[ArrayLike]]


def fit_discriminative(
    bank: Bank,
    sequences: SequencesByPhone,
    *,
    scale: float = 1.0,
    penalty: float = 1.0,
    iterations: int = 30,
) -> Bank:
    """The bank with its emissions moved to raise Σ log P(phone | symbols), by L-BFGS.

    The rows stay normalized, so the result is a bank like any other. Its starts, transitions and
    priors are those of `bank`, and as in the tracker's fixed mode the exits play no part.

    Args:
        sequences: The symbols of each interval of each phone.
        scale: A power for each sequence's likelihood. Below 1, more rivals have a say.
        penalty: The weight of half the squared change of the log emissions.
    """
    from scipy.optimize import minimize

    check_count("iterations", iterations, 1)
    loss = ConditionalLoss(bank, sequences, scale, penalty)
    start = np.zeros(loss.size)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations})
    return loss.moved(best.x)


class ConditionalLoss:
    """The penalized −Σ log P(phone | symbols) and its gradient, given a change of log emissions."""

    def __init__(
        self, bank: Bank, sequences: SequencesByPhone, scale: float, penalty: float
    ) -> None:
        check_bank(bank)
        if not (0 < scale < np.inf and 0 < penalty < np.inf):
            raise PhonclassError("The scale and the penalty must be positive.")
        if not (bank.priors.all() and all(hmm.emission.all() for hmm in bank.hmms)):
            raise PhonclassError(
                "Discriminative training needs positive emissions and priors. Train with smoothing."
            )
        groups = sequences.values()
        pieces = [checked_symbols(each, bank.n_symbols) for group in groups for each in group]
        if not pieces or not all(map(len, pieces)):
            raise PhonclassError("Training needs sequences of at least one symbol.")
        self._bank, self._scale, self._penalty = bank, scale, penalty
        self._labels = np.repeat(bank.indices(sequences), [len(group) for group in groups])
        self._symbols = np.concatenate(pieces)
        self._lengths = np.array([len(piece) for piece in pieces])
        ends = np.cumsum(self._lengths)
        self._spans = np.column_stack([ends - self._lengths, ends])
        self._logs = np.log(np.concatenate([hmm.emission for hmm in bank.hmms]))
        self._states = [len(hmm.start) for hmm in bank.hmms]
        # With a symbol of its own for each step, the expected emission counts are each step's
        # state posteriors, which can be weighed by sequence afterwards.
        steps = np.arange(len(self._symbols))
        self._batches = {size: Batch(steps, self._lengths, size) for size in set(self._states)}
        self.size = self._logs.size

    def moved(self, change: Floats) -> Bank:
        emissions = softmax(self._logs + change.reshape(self._logs.shape))
        tables = np.split(emissions, np.cumsum(self._states)[:-1])
        hmms = zip(self._bank.hmms, tables, strict=True)
        return replace(self._bank, hmms=tuple(hmm._replace(emission=new) for hmm, new in hmms))

    def __call__(self, change: Floats) -> tuple[float, Floats]:
        bank = self.moved(change)
        log_likelihoods = SpanScorer(bank, whole=False)(self._symbols, self._spans)
        scores = self._scale * log_likelihoods + np.log(bank.priors)
        scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
        truth = np.arange(len(scores)), self._labels
        errors = np.exp(scores)
        errors[truth] -= 1
        gradient = []
        for hmm, error in zip(bank.hmms, errors.T, strict=True):
            batch = self._batches[len(hmm.start)]
            counts, _ = batch.expect(hmm.start, hmm.transition, hmm.emission[:, self._symbols])
            weights = np.repeat(self._scale * error, self._lengths)
            for row, posteriors in zip(hmm.emission, counts.emission, strict=True):
                emitted = np.bincount(self._symbols, weights * posteriors, len(row))
                gradient.append(emitted - emitted.sum() * row)  # Through the row's normalization.
        loss = self._penalty * float(change @ change) / 2 - float(scores[truth].sum())
        return loss, np.concatenate(gradient) + self._penalty * change
