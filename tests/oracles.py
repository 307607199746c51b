"""Random models, and slow but plainly right ways to compute with them."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from phonclass import Bank, PhoneHMM


def random_hmm(rng, states, symbols):
    """A model in the paper's form: uniform before the first transition."""
    transition = rng.dirichlet(np.ones(states), states)
    emission = rng.dirichlet(np.ones(symbols), states)
    return PhoneHMM(transition.mean(axis=0), transition, emission, rng.uniform(0.1, 0.6, states))


def random_bank(rng, sizes, symbols):
    count = len(sizes)
    bank = Bank.of({f"p{i}": random_hmm(rng, size, symbols) for i, size in enumerate(sizes)})
    return replace(
        bank,
        priors=rng.dirichlet(np.ones(count)),
        bigram=rng.dirichlet(np.ones(count), count),
        durations=np.column_stack([rng.uniform(0.3, 1.3, count), rng.uniform(0.3, 1, count)]),
    )


def as_hmmlearn(hmm, **options):
    model = CategoricalHMM(len(hmm.start), n_features=hmm.emission.shape[1], **options)
    model.startprob_, model.transmat_, model.emissionprob_ = (table.copy() for table in hmm[:3])
    return model


def path_probabilities(hmm, symbols, ending=False):
    """P(states, symbols) for every path; with `ending`, the phone also ends at the last step."""
    for path in itertools.product(range(len(hmm.start)), repeat=len(symbols)):
        states = np.array(path)
        probability = hmm.start[path[0]] * hmm.transition[states[:-1], states[1:]].prod()
        if ending:
            probability *= (1 - hmm.exit[states[:-1]]).prod() * hmm.exit[path[-1]]
        yield probability * hmm.emission[states, symbols].prod()


def joined_hmm(bank, priors):
    """All phones as one hmmlearn model, and a matrix that sums its states by phone."""
    owner = np.concatenate([np.full(len(hmm.start), i) for i, hmm in enumerate(bank.hmms)])
    start = np.concatenate([hmm.start for hmm in bank.hmms])
    exits = np.concatenate([hmm.exit for hmm in bank.hmms])
    transition = exits[:, None] * bank.bigram[np.ix_(owner, owner)] * start
    for i, hmm in enumerate(bank.hmms):
        transition[np.ix_(owner == i, owner == i)] += (1 - hmm.exit[:, None]) * hmm.transition
    emission = np.concatenate([hmm.emission for hmm in bank.hmms])
    joined = as_hmmlearn(PhoneHMM(start * priors[owner], transition, emission, exits))
    return joined, np.eye(len(bank.phones))[owner]


def cuttings(steps, parts):
    for cuts in itertools.combinations(range(1, steps), parts - 1):
        yield list(itertools.pairwise([0, *cuts, steps]))


def best_state_path(bank, symbols):
    return cache(
        lambda phone, start, end: np.log(
            max(path_probabilities(bank.hmms[phone], symbols[start:end], ending=True))
        )
    )


def sharp_bank():
    bank = random_bank(np.random.default_rng(0), (2,) * 10, 10)
    for phone, hmm in enumerate(bank.hmms):
        hmm.emission[:] = 1e-4 + (1 - 1e-3) * np.eye(10)[phone]
    return bank
