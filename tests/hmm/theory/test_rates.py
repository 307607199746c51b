"""Sampling, rates, bounds and the forecast built on them."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from phonclass import Bank, PhonclassError, PhoneHMM, Tracker, theory
from tests.oracles import as_hmmlearn, path_probabilities, random_bank, random_hmm

P = np.array([[0.9, 0.1], [0.3, 0.7]])
R = np.array([[0.6, 0.4], [0.5, 0.5]])
STATIONARY = np.array([0.75, 0.25])


def visible(transition):
    """A Markov chain, whose rates have closed forms."""
    return PhoneHMM(STATIONARY, transition, np.eye(2), np.zeros(2))


def coin(heads):
    return PhoneHMM([1], [[1]], [[heads, 1 - heads]], [0])


def test_samples_have_the_models_probabilities():
    rng = np.random.default_rng(0)
    hmm = random_hmm(rng, 3, 4)._replace(start=np.array([0.0, 1.0, 0.0]))
    symbols, states = theory.sample(hmm, 100_000)
    assert states[0] == 1
    for table, pairs in (
        (hmm.transition, (states[:-1], states[1:])),
        (hmm.emission, (states, symbols)),
    ):
        counts = np.zeros_like(table)
        np.add.at(counts, pairs, 1)
        assert_allclose(counts / counts.sum(axis=1, keepdims=True), table, atol=0.015)
    assert_array_equal(theory.sample(as_hmmlearn(hmm), 50).symbols, symbols[:50])


@pytest.mark.parametrize("sizes", [(1,), (12, 17), (2, 4, 3) * 4])
def test_losses_agree_with_hmmlearn(sizes):
    rng = np.random.default_rng(1)
    bank, symbols = random_bank(rng, sizes, 5), rng.integers(5, size=2000)
    scores = np.array([as_hmmlearn(hmm).score(symbols[:, None]) for hmm in bank.hmms])
    assert_allclose(theory.step_losses(bank, symbols).sum(axis=0), -scores)
    assert_allclose(theory.log_loss_rate(bank["p0"], symbols).value, -scores[0] / 2000)


@pytest.mark.parametrize(
    ("estimate", "losses"),
    [
        (lambda **how: theory.entropy_rate(visible(P), **how), -np.log(P)),
        (lambda **how: theory.kl_rate(visible(P), visible(R), **how), np.log(P / R)),
    ],
)
def test_rates_and_their_errors_match_the_closed_form(estimate, losses):
    values, errors = np.array([estimate(steps=5000, seed=seed) for seed in range(150)]).T
    assert abs(values.mean() - STATIONARY @ (P * losses).sum(axis=1)) < 4 * values.std() / 150**0.5
    assert errors.mean() == pytest.approx(values.std(), rel=0.2)


def test_a_model_that_rules_out_the_source_has_an_infinite_rate():
    assert theory.kl_rate(coin(0.5), coin(1.0), steps=100) == (np.inf, np.inf)


def test_forgetting_equals_enumeration_and_keeps_its_bound():
    transition = np.array([[0.8, 0.1, 0.1], [0.15, 0.7, 0.15], [0.2, 0.2, 0.6]])
    hmm = random_hmm(np.random.default_rng(2), 3, 4)._replace(transition=transition)
    symbols = [0, 3, 1, 1, 2]
    joint = [
        [1] + [sum(path_probabilities(hmm._replace(start=row), symbols[:m])) for m in range(1, 6)]
        for row in transition
    ]
    gaps = theory.forgetting(hmm, symbols)
    assert_allclose(gaps, np.ptp(np.exp(np.diff(np.log(joint))), axis=0))
    assert theory.bounds(hmm) == (0.1, hmm.emission.min())
    assert_allclose(theory.forgetting_bound(hmm, 2), [0.8, 0.64])
    assert (gaps < theory.forgetting_bound(hmm, 5)).all()
    assert not theory.forgetting_bound(coin(0.5), 3).any()


def test_the_forecast_matches_simulation():
    rng = np.random.default_rng(3)
    bank = random_bank(rng, (2, 3, 4), 6)
    pairs = theory.separability(bank, steps=50_000).pairs
    assert len(pairs) == 3
    assert pairs[0].steps > pairs[1].steps > pairs[2].steps > pairs[2].reverse_steps
    for pair in pairs:
        tracker, waits = Tracker(bank.subset(pair[:2])), []
        for _ in range(300):
            tracker.reset()
            symbols = theory.sample(bank[pair.phone], 30 * int(pair.steps), seed=rng).symbols
            waits.append(1 + np.flatnonzero(tracker.update(symbols)[:, 0] >= 0.99)[0])
        assert pair.steps == pytest.approx(np.mean(waits), rel=0.15)


def test_twins_are_never_told_apart():
    bank = random_bank(np.random.default_rng(4), (3, 3), 4)
    start, moves, emission, exits = bank["p0"]
    twin = PhoneHMM(start[::-1], moves[::-1, ::-1], emission[::-1], exits)
    hardest = theory.separability(Bank.of({"a": bank["p0"], "b": bank["p1"], "c": twin})).pairs[0]
    assert {hardest.phone, hardest.rival} == {"a", "c"}
    assert hardest.steps == hardest.reverse_steps == np.inf


def test_phones_that_break_the_assumptions_are_named():
    good = visible(P)._replace(emission=R)
    stuck = good._replace(transition=np.eye(2))
    result = theory.separability(Bank.of({"good": good, "stuck": stuck, "sharp": visible(P)}))
    assert result == (0, 0, ("stuck",), ("sharp",), 0.99, ())
    assert not result.holds


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.sample(coin(0.5), -1),
        lambda: theory.sample(coin(0.5), 5, seed=-1),
        lambda: theory.sample(coin(1.5), 5),
        lambda: theory.bounds("ah"),
        lambda: theory.log_loss_rate(coin(0.5), [0]),
        lambda: theory.log_loss_rate(coin(0.5), [0, 1, 2, 0]),
        lambda: theory.kl_rate(coin(0.5), random_hmm(np.random.default_rng(0), 2, 3)),
        lambda: theory.separability(coin(0.5)),
        lambda: theory.separability(Bank.of({"a": visible(P)}), certainty=1),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(PhonclassError):
        call()


def test_the_theory_imports_nothing_slow():
    code = "import sys; from phonclass import theory; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"hmmlearn", "sklearn", "scipy.signal"} & set(modules)
