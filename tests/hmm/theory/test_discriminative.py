import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from phonclass import PhonclassError, theory
from phonclass.hmm.theory.discriminative import ConditionalLoss
from tests.oracles import as_hmmlearn, random_bank


def draws(rng, bank, count):
    return {
        phone: [theory.sample(bank[phone], rng.integers(1, 15), seed=rng)[0] for _ in range(count)]
        for phone in reversed(bank.phones)
    }


def loss_by_hmmlearn(bank, sequences, scale=1.0):
    models, loss = [as_hmmlearn(hmm) for hmm in bank.hmms], 0
    for phone, group in sequences.items():
        for symbols in group:
            scores = scale * np.array([model.score(symbols[:, None]) for model in models])
            loss -= log_softmax(scores + np.log(bank.priors))[bank.phones.index(phone)]
    return loss


def test_the_loss_equals_hmmlearns_and_its_gradient_finite_differences():
    rng = np.random.default_rng(0)
    bank = random_bank(rng, (2, 3, 1), 4)
    sequences = draws(rng, bank, 7)
    loss = ConditionalLoss(bank, sequences, 0.5, 2.0)
    change = rng.normal(size=loss.size)
    value, gradient = loss(change)
    assert_allclose(value, loss_by_hmmlearn(loss.moved(change), sequences, 0.5) + change @ change)
    steps = 1e-5 * np.eye(loss.size)
    slopes = [(loss(change + step)[0] - loss(change - step)[0]) / 2e-5 for step in steps]
    assert_allclose(gradient, slopes, atol=1e-6)


def test_training_repairs_a_wrong_bank_on_new_data():
    rng = np.random.default_rng(1)
    source, wrong = random_bank(rng, (2, 2), 6), random_bank(rng, (2, 2), 6)
    trained = theory.fit_discriminative(wrong, draws(rng, source, 200))
    held_out = draws(rng, source, 40)
    assert loss_by_hmmlearn(trained, held_out) < 0.5 * loss_by_hmmlearn(wrong, held_out)


@pytest.mark.parametrize("sequences", [{}, {"p0": [[]]}, {"p0": [[9]]}, {"other": [[0]]}])
def test_bad_sequences_are_refused(sequences):
    with pytest.raises(PhonclassError):
        theory.fit_discriminative(random_bank(np.random.default_rng(2), (2, 2), 3), sequences)
