"""Truncating a family of models, before the symbols or in the middle of them."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from phonclass import PhonclassError, PhoneHMM, Tracker, theory
from tests.oracles import random_bank


def coins():
    for n in itertools.count(2):
        yield PhoneHMM([1], [[1]], [[1 / n, 1 - 1 / n]], [0]), 0.5**n


def test_truncated_posteriors_follow_equation_32():
    bank = theory.truncate(coins(), 3)
    joint = np.array([0.5**n / n * (1 - 1 / n) ** 2 for n in (2, 3, 4)])
    assert bank.phones == ("1", "2", "3")
    assert_allclose(Tracker(bank, priors=bank.priors).update([0, 1, 1])[-1], joint / joint.sum())


@pytest.mark.parametrize(("family", "count"), [(coins(), 0), (coins(), 10**9), ([], 1), ([1], 1)])
def test_a_bad_family_is_refused(family, count):
    with pytest.raises(PhonclassError):
        theory.truncate(family, count)


@pytest.mark.parametrize("engine", ["compiled", "hmmlearn"])
@pytest.mark.parametrize("sizes", [(5, 2, 3, 1), (2, 4, 3) * 7])
@pytest.mark.parametrize("cut", [0, 10, 300])
def test_a_pruned_tracker_equals_one_that_never_had_the_others(engine, sizes, cut):
    rng = np.random.default_rng(0)
    bank, symbols = random_bank(rng, sizes, 4), rng.integers(4, size=600)
    tracker = Tracker(bank, priors=bank.priors, engine=engine, scale=0.8)
    tracker.update(symbols[:cut])
    pruned = tracker.pruned(np.sort(tracker.posteriors)[-3])
    assert len(pruned.phones) == 3
    small = bank.subset(pruned.phones)
    expected = Tracker(small, priors=small.priors, scale=0.8)
    expected.update(symbols[:cut])
    assert_allclose(pruned.posteriors, expected.posteriors)
    assert_allclose(pruned.update(symbols[cut:]), expected.update(symbols[cut:]), atol=1e-12)
    assert_allclose(pruned.log_likelihoods, expected.log_likelihoods)
    assert pruned.steps == 600


def test_pruning_keeps_the_best_and_the_floor():
    rng = np.random.default_rng(1)
    bank, symbols = random_bank(rng, (2, 3, 2), 4), rng.integers(4, size=200)
    tracker = Tracker(bank, floor=0.01)
    tracker.update(symbols)
    assert tracker.pruned(1).phones == (tracker.best,)
    assert_allclose(tracker.pruned(0).update(symbols), tracker.update(symbols))
    with pytest.raises(PhonclassError, match="switching"):
        Tracker(bank, mode="switching").pruned(0.1)
