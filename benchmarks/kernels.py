"""Time the tracker and Baum–Welch on one core, beside hmmlearn's `scaling` implementation.

python benchmarks/kernels.py
"""

import logging
import timeit
from collections.abc import Callable

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from threadpoolctl import threadpool_limits

from phonclass import Bank, DiscreteHMM, Tracker

STEPS = 200_000
ITERATIONS = 20
rng = np.random.default_rng(0)


def seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    return min(timeit.repeat(work, repeat=repeats, number=1))


def random_tables(states: int, symbols: int) -> dict[str, np.ndarray]:
    return {
        "startprob_": rng.dirichlet(np.ones(states)),
        "transmat_": rng.dirichlet(np.ones(states), states),
        "emissionprob_": rng.dirichlet(np.ones(symbols), states),
    }


def with_tables(kind: type, tables: dict[str, np.ndarray]) -> CategoricalHMM:
    states, symbols = tables["emissionprob_"].shape
    priors = {f"{name}prior": 1.03 for name in tables}
    fixed = {"n_iter": ITERATIONS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    model = kind(states, n_features=symbols, **priors, **fixed)
    vars(model).update(tables)
    return model


def report(work: str, units: int, ours: float, theirs: float, target: int) -> None:
    nanoseconds = f"{1e9 * ours / units:>9.1f} {1e9 * theirs / units:>9.1f}"
    print(f"{work:<58} {nanoseconds} {theirs / ours:>6.1f}× {target:>5}×", flush=True)


def tracking(phones: int, states: int, symbols: int, target: int) -> None:
    models = {
        str(phone): with_tables(CategoricalHMM, random_tables(states, symbols))
        for phone in range(phones)
    }
    bank, sequence = Bank.from_hmmlearn(models), rng.integers(symbols, size=(STEPS, 1))
    tracker = Tracker(bank)
    ours = seconds(lambda: tracker.update(sequence), 15)
    theirs = seconds(lambda: [model.score(sequence) for model in models.values()], 3)
    work = f"Tracker.update: {phones} models of {states} states, {symbols} symbols"
    report(work, STEPS * phones, ours, theirs, target)


def training(states: int, symbols: int, lengths: np.ndarray, target: int) -> None:
    tables, data = random_tables(states, symbols), rng.integers(symbols, size=(lengths.sum(), 1))
    ours = seconds(lambda: with_tables(DiscreteHMM, tables).fit(data, lengths), 15)
    theirs = seconds(lambda: with_tables(CategoricalHMM, tables).fit(data, lengths), 3)
    sizes = " to ".join(map(str, sorted({lengths.min(), lengths.max()})))
    work = f"DiscreteHMM.fit: {states} states, {len(lengths)} sequences of {sizes}"
    report(work, len(data) * ITERATIONS, ours, theirs, target)


if __name__ == "__main__":
    # hmmlearn takes smoothed EM's small drops in likelihood for trouble.
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    print(f"{'ns for one symbol in one model':<58} phonclass  hmmlearn   ratio target")
    with threadpool_limits(1):
        tracking(40, 16, 16, target=10)
        tracking(43, 3, 256, target=10)
        tracking(2, 17, 16, target=4)
        training(17, 16, np.full(200, 120), target=15)
        training(17, 16, rng.integers(60, 181, 200), target=15)
        training(3, 256, np.full(3000, 8), target=60)
        training(3, 256, rng.integers(2, 21, 3000), target=60)
