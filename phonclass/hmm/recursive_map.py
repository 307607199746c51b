"""Kehagias's recursive MAP classification (1996), written to be read beside the paper.

`Tracker` gives the same posteriors from compiled kernels, and is tested against this.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from phonclass.hmm.bank import Bank
from phonclass.timing import Floats


def recursive_map(
    bank: Bank, symbols: Iterable[int], priors: Floats, floor: float = 0.0
) -> Iterator[tuple[Floats, str]]:
    """After each symbol y, the posterior p of every phone θ, and the likeliest phone."""
    P, Q = [hmm.transition for hmm in bank.hmms], [hmm.emission for hmm in bank.hmms]
    p = priors  # (22)
    alpha = [np.full(len(each), 1 / len(each)) for each in P]  # (23)
    for y in symbols:
        predictive = np.empty(len(p))
        for theta in range(len(p)):
            new = (alpha[theta] @ P[theta]) * Q[theta][:, y]  # (24)
            predictive[theta] = new.sum() / alpha[theta].sum()  # (25)
            alpha[theta] = new / new.sum()  # Scaling cancels in (25), and prevents underflow.
        p = predictive * p / (predictive @ p)  # (26)
        p = np.maximum(p, floor) / np.maximum(p, floor).sum()  # A floor lets p follow a change.
        yield p, bank.phones[p.argmax()]  # (27)
