import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from phonclass import DiscreteHMM, PhonclassError, theory
from phonclass.hmm.supervised import equal_parts

DATA = [0, 1, 2, 0, 2], [0, 0, 1, 0, 1], [3, 2]


def test_counts_do_not_cross_from_one_sequence_to_the_next():
    hmm = theory.fit_supervised(*DATA, n_states=2, n_symbols=3, smoothing=1)
    assert isinstance(hmm, DiscreteHMM)
    assert_allclose(hmm.startprob_, [3 / 4, 1 / 4])
    assert_allclose(hmm.transmat_, [[2 / 5, 3 / 5], [1 / 2, 1 / 2]])
    assert_allclose(hmm.emissionprob_, [[3 / 6, 2 / 6, 1 / 6], [1 / 5, 1 / 5, 3 / 5]])


def test_no_other_hmm_is_more_likely():
    rng = np.random.default_rng(0)
    symbols, states = rng.integers(3, size=(2, 40, 6))
    hmm = theory.fit_supervised(symbols.ravel(), states.ravel(), [6] * 40, n_states=3, n_symbols=3)
    family = theory.ExponentialFamily(6, 3, 3, tied=True)
    data, best = family.statistics(states=states, symbols=symbols), family.natural(hmm)
    for _ in range(50):
        near = family.tables(np.exp(best + rng.normal(0, 0.01, family.size)))
        rival = theory.Tables(*(table / table.sum(axis=-1, keepdims=True) for table in near))
        assert family.log_likelihood(family.natural(rival), data) < family.log_likelihood(
            best, data
        )


def test_without_smoothing_the_unseen_is_zero_or_an_error():
    hmm = theory.fit_supervised([0, 0, 1, 1], [0, 0, 1, 1], n_states=2, n_symbols=2)
    assert_array_equal(hmm.transmat_, [[0.5, 0.5], [0, 1]])
    with pytest.raises(PhonclassError, match="State 1 never has a next step"):
        theory.fit_supervised(*DATA, n_states=2, n_symbols=3)


def test_left_to_right_neither_smooths_nor_accepts_a_step_back():
    options = {"n_states": 2, "n_symbols": 3, "smoothing": 1, "topology": "left-to-right"}
    assert theory.fit_supervised(*DATA, **options).transmat_[1, 0] == 0
    with pytest.raises(PhonclassError, match="cannot"):
        theory.fit_supervised([0, 0], [1, 0], **options)


def test_equal_parts():
    assert_array_equal(equal_parts(np.array([6, 1, 2]), 3), [0, 0, 1, 1, 2, 2, 1, 0, 2])
