import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from phonclass import DiscreteHMM, PhonclassError
from tests.oracles import as_hmmlearn, random_hmm

TABLES = ["startprob_", "transmat_", "emissionprob_"]


@pytest.mark.parametrize("engine", ["compiled", "hmmlearn"])
@pytest.mark.parametrize("prior", [1.0, 1.03])
@pytest.mark.parametrize(
    ("states", "count", "longest"), [(1, 3, 9), (3, 70, 12), (8, 17, 40), (17, 5, 150), (9, 1, 900)]
)
def test_training_equals_stock_hmmlearn(states, count, longest, prior, engine):
    rng = np.random.default_rng(states)
    lengths = rng.integers(1, longest, count)
    symbols = rng.integers(7, size=(lengths.sum(), 1))
    options = {"n_iter": 12, "tol": -np.inf, "init_params": ""}
    options |= {f"{table}prior": prior for table in TABLES}
    stock = as_hmmlearn(random_hmm(rng, states, 7), **options)
    ours = DiscreteHMM(states, n_features=7, engine=engine, **options)
    for table in TABLES:
        setattr(ours, table, getattr(stock, table).copy())
    stock.fit(symbols, lengths), ours.fit(symbols, lengths)
    for table in TABLES:
        assert_allclose(getattr(ours, table), getattr(stock, table), atol=1e-8, rtol=0)
    posteriors = stock.predict_proba(symbols, lengths)
    ends = posteriors[np.cumsum(lengths) - 1].sum(axis=0)
    overall = (count + 0.5) / (len(symbols) + 1)
    assert_allclose(ours.exitprob_, (ends + overall) / (posteriors.sum(axis=0) + 1), atol=1e-8)


def test_a_seed_gives_one_model_and_restarts_keep_the_best():
    symbols = np.tile([0, 1, 2, 3, 1, 0, 2, 2], 20)
    hmm = DiscreteHMM(5, n_restarts=6, random_state=3)
    first = hmm.fit(symbols).emissionprob_
    assert_array_equal(hmm.fit(symbols).emissionprob_, first)
    assert_array_equal(clone(hmm).fit(symbols).emissionprob_, first)
    random = np.random.RandomState(3)
    singles = [DiscreteHMM(5, random_state=random).fit(symbols).convergence_ for _ in range(6)]
    assert hmm.convergence_ == max(singles, key=lambda run: run.objective)
    assert len({run.objective for run in singles}) > 1


def test_convergence_is_reported_truthfully():
    symbols = np.tile([0, 0, 1, 2, 3, 3, 2, 1], 3)
    hmm = DiscreteHMM(2, n_iter=500, tol=1e-6).fit(symbols)
    assert hmm.convergence_.converged and hmm.convergence_.iterations < 500
    assert (np.diff(hmm.monitor_.history) > -1e-9).all()
    hmm.set_params(n_iter=2).fit(symbols)
    assert hmm.convergence_[:2] == (2, False)
    assert not hmm.monitor_.converged


def test_smoothing_and_topology():
    symbols = np.array([0, 0, 255], np.uint8)
    hmm = DiscreteHMM(4, topology="left-to-right").fit(symbols)
    assert hmm.emissionprob_.shape == (4, 256) and hmm.emissionprob_.min() > 0
    assert_array_equal(hmm.transmat_ > 0, np.triu(np.ones((4, 4))))


def test_no_row_is_lost_without_smoothing():
    hmm = DiscreteHMM(3, 1.0, 1.0, emissionprob_prior=1.0).fit([0, 1], [1, 1])
    assert_allclose(hmm.transmat_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("symbols", "lengths"), [([], None), ([0, -1], None), ([4], None), ([0, 1], [1]), ([0], [1, 0])]
)
def test_bad_sequences_are_refused(symbols, lengths):
    with pytest.raises(PhonclassError):
        DiscreteHMM(2, n_features=4).fit(symbols, lengths)
