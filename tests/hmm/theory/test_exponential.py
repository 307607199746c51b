import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from phonclass import PhonclassError, theory
from phonclass.theory import ExponentialFamily
from tests.oracles import as_hmmlearn, random_hmm

SMALL = [
    ExponentialFamily(length, states, symbols, tied)
    for length, states, symbols in [(1, 2, 3), (4, 3, 0), (3, 2, 3), (3, 1, 2)]
    for tied in (False, True)
]


def outcomes(family):
    """Every (states, symbols), with its indicators set one at a time."""
    n = family.length
    sequences = itertools.product(range(family.n_symbols), repeat=n) if family.n_symbols else [None]
    for s, x in itertools.product(itertools.product(range(family.n_states), repeat=n), sequences):
        phi = family.tables(np.zeros(family.size))
        phi.start[s[0]] = 1
        for i in range(n):
            if i:
                phi.transition[0 if family.tied else i - 1, s[i - 1], s[i]] += 1
            if x:
                phi.emission[0 if family.tied else i, s[i], x[i]] += 1
        yield s, x, phi.flat()


@pytest.mark.parametrize("family", SMALL, ids=str)
@pytest.mark.parametrize("kind", ["mild", "huge", "ruled out"])
def test_everything_equals_enumeration(family, kind):
    u = np.random.default_rng(0).normal(size=family.size) * (1000 if kind == "huge" else 1)
    if kind == "ruled out":
        u[4::5] = -np.inf
    states, symbols, phi = zip(*outcomes(family), strict=True)
    phi = np.array(phi)
    scores = np.array([row[row > 0] @ u[row > 0] for row in phi])
    p = softmax(scores)
    centred = phi - p @ phi
    assert_allclose(family.log_partition(u), logsumexp(scores))
    assert_allclose(family.gradient(u), p @ phi, atol=1e-11)
    assert_allclose(family.hessian(u), centred.T * p @ centred, atol=1e-11)

    free = ExponentialFamily(family.length, family.n_states, family.n_symbols)
    back = free.natural(family.probabilities(u))
    assert_allclose(free.log_partition(back), 0, atol=1e-12)
    for s, x, row, expected in list(zip(states, symbols, phi, p, strict=True))[::5]:
        assert_allclose(family.statistics(states=s, symbols=x), row)
        found = free.log_likelihood(back, free.statistics(states=s, symbols=x))
        assert_allclose(np.exp(found), expected, atol=1e-11)


@pytest.mark.parametrize("tied", [False, True])
def test_derivatives_equal_finite_differences(tied):
    family = ExponentialFamily(200, 6, 8, tied)
    u, v = np.random.default_rng(1).normal(size=(2, family.size))
    up, down = u + 1e-5 * v, u - 1e-5 * v
    slope = (family.log_partition(up) - family.log_partition(down)) / 2e-5
    assert_allclose(family.gradient(u) @ v, slope, rtol=1e-6)
    change = (family.gradient(up) - family.gradient(down)) / 2e-5
    assert_allclose(family.hessian_product(u, v), change, atol=1e-6)


@pytest.mark.parametrize("tied", [False, True])
def test_100_000_positions_are_stable(tied):
    family = ExponentialFamily(100_000, 3, 2, tied)
    hmm = random_hmm(np.random.default_rng(2), 3, 2)
    # Every sequence sets 200,000 indicators, so a constant only scales Z.
    u = family.natural(as_hmmlearn(hmm)) + 800
    assert_allclose(family.log_partition(u), 800 * 200_000, rtol=1e-13)
    assert_allclose(family.probabilities(u).transition[[0, -1]], [hmm.transition] * 2)
    assert_allclose(family.gradient(u).sum(), 200_000)


def test_a_tied_hmm_comes_back_from_its_probabilities():
    family = ExponentialFamily(5, 3, 4, tied=True)
    u = family.natural(random_hmm(np.random.default_rng(3), 3, 4))
    assert_allclose(family.natural(family.probabilities(u)), u)
    with pytest.raises(PhonclassError, match="cannot be tied"):
        family.natural(family.probabilities(np.sin(np.arange(family.size))))


@pytest.mark.parametrize("sequences", [2, 200])
def test_the_estimators_marginals_are_the_empirical_ones(sequences):
    symbols, states = np.random.default_rng(4).integers(3, size=(2, sequences, 5))
    family = ExponentialFamily(5, 3, 3)
    u = family.natural(theory.fit_positional(symbols, states, n_states=3, n_symbols=3))
    assert np.isneginf(u).any() == (sequences == 2)
    assert_allclose(
        family.gradient(u), family.statistics(states=states, symbols=symbols), atol=1e-12
    )


def test_smoothing_is_added_to_every_count():
    chain = theory.fit_positional(None, [[0, 1], [0, 1]], n_states=2, smoothing=1)
    assert_allclose(chain.start, [0.75, 0.25])
    assert_allclose(chain.transition, [[[0.25, 0.75], [0.5, 0.5]]])


@pytest.mark.parametrize(
    "call",
    [
        lambda family: ExponentialFamily(0, 2),
        lambda family: family.log_partition([0.0]),
        lambda family: family.log_partition(np.full(family.size, np.nan)),
        lambda family: family.gradient(np.full(family.size, -np.inf)),
        lambda family: family.statistics(states=[0, 1, 0]),
        lambda family: family.statistics(states=[0, 2, 0], symbols=[0, 0, 0]),
        lambda family: family.natural(random_hmm(np.random.default_rng(0), 3, 2)),
        lambda family: ExponentialFamily(1000, 3).hessian([]),
        lambda family: theory.fit_positional(None, [[0, 1], [0]], n_states=2),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(PhonclassError):
        call(ExponentialFamily(3, 2, 2))
