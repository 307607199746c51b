import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from phonclass import Bank, PhonclassError, PhoneHMM, Tracker
from phonclass.hmm.recursive_map import recursive_map
from tests.oracles import as_hmmlearn, joined_hmm, path_probabilities, random_bank

SIZES = [
    (1,),
    (12, 17),
    (1, 3, 2),
    (2, 5, 3, 4, 1, 2, 3),
    (3,) * 8,
    (2, 4, 3) * 7,
    (3, 17) + (2,) * 9,
]
ENGINES = ["compiled", "hmmlearn"]


def coins(*heads):
    one = np.ones((1, 1))
    return Bank.of(
        {str(p): PhoneHMM(one[0], one, np.array([[p, 1 - p, 0]]), one[0] / 2) for p in heads}
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("floor", [0.0, 1e-3, 0.04])
@pytest.mark.parametrize("sizes", SIZES)
def test_equals_the_papers_equations(sizes, floor, engine):
    rng = np.random.default_rng(len(sizes))
    bank, symbols = random_bank(rng, sizes, 6), rng.integers(6, size=200)
    tracker = Tracker(bank, floor, priors=bank.priors, engine=engine)
    found = np.concatenate([tracker.update(block) for block in np.split(symbols, [1, 1, 90])])
    expected, best = zip(*recursive_map(bank, symbols, bank.priors, floor), strict=True)
    assert_allclose(found, expected, rtol=1e-9)
    assert_allclose(tracker.log_posteriors, np.log(expected[-1]), atol=1e-9)
    assert tracker.best == best[-1]


def test_equals_a_sum_over_all_paths():
    rng = np.random.default_rng(0)
    bank, symbols = random_bank(rng, (2, 3, 1), 4), rng.integers(4, size=7)
    for step, row in enumerate(Tracker(bank).update(symbols), 1):
        joint = np.array([sum(path_probabilities(hmm, symbols[:step])) for hmm in bank.hmms])
        assert_allclose(row, joint / joint.sum(), rtol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_equals_hmmlearns_score_on_every_prefix(engine):
    rng = np.random.default_rng(1)
    models = {str(i): as_hmmlearn(hmm) for i, hmm in enumerate(random_bank(rng, (4, 9), 16).hmms)}
    models["0"].startprob_ = np.array([1.0, 0, 0, 0])
    symbols = rng.integers(16, size=(300, 1))
    tracker = Tracker(Bank.from_hmmlearn(models), engine=engine)
    for step in range(len(symbols)):
        scores = [model.score(symbols[: step + 1]) for model in models.values()]
        assert_allclose(tracker.update(symbols[step])[0], softmax(scores), rtol=1e-9)
        assert_allclose(tracker.log_likelihoods, scores, atol=1e-9, rtol=0)


@pytest.mark.parametrize("lag", [0, 1, 5, 100])
@pytest.mark.parametrize("sizes", SIZES)
def test_switching_equals_hmmlearn_on_the_joined_model(sizes, lag):
    rng = np.random.default_rng(lag)
    bank, symbols = random_bank(rng, sizes, 5), rng.integers(5, size=(30, 1))
    joined, by_phone = joined_hmm(bank, bank.priors)
    expected = [joined.predict_proba(symbols[: t + lag + 1])[t] @ by_phone for t in range(30)]
    tracker = Tracker(bank, mode="switching", priors=bank.priors, lag=lag)
    blocks = [tracker.update(block) for block in np.split(symbols, [2, 3, 3, 17])]
    assert sum(map(len, blocks)) == max(30 - lag, 0)
    assert_allclose(np.concatenate([*blocks, tracker.flush()]), expected, rtol=1e-9)
    assert_allclose(np.logaddexp.reduce(tracker.log_likelihoods), joined.score(symbols))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_posterior_comes_back_from_far_below_the_smallest_float(engine):
    tracker = Tracker(coins(0.9, 0.1), engine=engine)
    tracker.update([0] * 1000)
    assert_allclose(tracker.log_posteriors[1], -1000 * np.log(9))
    assert_allclose(tracker.update([1] * 1001)[-1], [0.1, 0.9], rtol=1e-9)


def test_stays_finite_for_a_hundred_million_steps():
    tracker = Tracker(coins(0.9, 0.1))
    block = np.repeat([0, 1], 500_000)
    for _ in range(100):
        assert np.isfinite(tracker.update(block)).all()
    assert_allclose(tracker.log_likelihoods, 5e7 * np.log(0.09), rtol=1e-9)


@pytest.mark.parametrize("options", [{}, {"floor": 0.01}, {"mode": "switching", "lag": 2}])
def test_densities_take_the_place_of_symbols(options):
    rng = np.random.default_rng(2)
    bank, symbols = random_bank(rng, (2, 4), 5), rng.integers(5, size=400)
    plain, dense = Tracker(bank, **options), Tracker(bank, **options)
    densities = {phone: 1e30 * bank[phone].emission[:, symbols].T for phone in bank.phones}
    assert_allclose(dense.update_densities(densities), plain.update(symbols), rtol=1e-9)
    assert_allclose(dense.log_likelihoods, plain.log_likelihoods + 400 * np.log(1e30))


@pytest.mark.parametrize("options", [{}, {"engine": "hmmlearn"}, {"mode": "switching"}])
def test_a_sequence_that_all_rule_out_is_an_error_that_loses_nothing(options):
    tracker, untouched = (Tracker(coins(0.5, 1.0), **options) for _ in range(2))
    tracker.update([0])
    with pytest.raises(PhonclassError, match="rules out the sequence at step 3"):
        tracker.update([0, 1, 2, 0])
    assert_allclose(tracker.update([0, 1, 0]), untouched.update([0, 0, 1, 0])[1:])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("floor", "last"), [(0, [1, 0]), (0.25, [0.8, 0.2])])
def test_one_model_may_be_ruled_out(engine, floor, last):
    assert_allclose(Tracker(coins(0.5, 1.0), floor, engine=engine).update([0, 1, 0, 0])[-1], last)


@pytest.mark.parametrize("symbols", [[0, -1], [3], np.array([255], np.uint8), [0.5], [[0, 1]]])
def test_bad_symbols_are_refused(symbols):
    with pytest.raises(PhonclassError, match="Symbol"):
        Tracker(coins(0.5, 0.7)).update(symbols)


@pytest.mark.parametrize(
    "options",
    [
        {"floor": 0.5},
        {"floor": float("nan")},
        {"floor": 0.1, "mode": "fixed"},
        {"priors": [1]},
        {"priors": [-1, 2]},
        {"priors": {"0.5": 1, "x": 1}},
        {"lag": 3},
        {"mode": "switching", "engine": "hmmlearn"},
        {"mode": "other"},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(PhonclassError):
        Tracker(coins(0.5, 0.7), **options)


@pytest.mark.parametrize("options", [{"floor": 0.01}, {"mode": "switching", "lag": 3}])
def test_a_copy_goes_on_from_the_same_place(options):
    rng = np.random.default_rng(0)
    tracker, symbols = Tracker(random_bank(rng, (2, 5), 4), **options), rng.integers(4, size=50)
    tracker.update(symbols)
    twins = copy.deepcopy(tracker), pickle.loads(pickle.dumps(tracker))
    expected = tracker.update(symbols)
    for twin in twins:
        assert_allclose(twin.update(symbols), expected)
