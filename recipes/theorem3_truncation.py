"""Theorem 3: the posteriors of the first N models of a family approach those of all of it."""

import itertools

import numpy as np
from _recipe import begin, claim, panels, paper_model, save

from phonclass import Tracker, theory

COUNTS = [2, 4, 8, 16, 24, 32, 48, 64]
STEPS = 3000
# The priors past this many models add up to 1e-39, so these stand for the whole family.
ALL = 400

folder = begin(__doc__)


def family():
    """Model 1 is the source; the others keep their state with chances spread over 0.05 to 0.75."""
    for number in itertools.count(1):
        stay = 0.9 if number == 1 else 0.05 + 0.7 * (number * np.sqrt(2) % 1)
        model = paper_model([[stay, 1 - stay], [1 - stay, stay]], [[0.8, 0.2], [0.2, 0.8]])
        yield model, 0.2 * 0.8 ** (number - 1)


def tracker_of(count):
    bank = theory.truncate(family(), count)
    return Tracker(bank, priors=bank.priors)


symbols = theory.sample(next(family())[0], STEPS, seed=0).symbols
full = tracker_of(ALL).update(symbols)
# The relative error of equation 33 is the same for every model, so the first will do.
errors = np.array([abs(tracker_of(n).update(symbols)[:, 0] / full[:, 0] - 1) for n in COUNTS])

tracker, kept, firsts = tracker_of(ALL), [], []
for block in np.split(symbols, 150):
    kept += [len(tracker.phones)] * len(block)
    firsts.append(tracker.update(block)[:, 0])
    tracker = tracker.pruned(1e-9)
drift = abs(np.concatenate(firsts) - full[:, 0]).max()

figure, (left, right) = panels(1, 2)
left.semilogy(COUNTS, errors.max(axis=1), "o-", label="the worst step")
for time in (1, 100):
    left.semilogy(COUNTS, errors[:, time - 1], "o-", label=f"step {time}")
left.set(xlabel="models kept, N", ylabel="relative error of the posterior")
left.set_title("Theorem 3: the first N models")
left.legend()
right.semilogy(np.arange(1, len(kept) + 1), kept)
right.set(xlabel="steps", ylabel="models still tracked")
right.set_title("Dropping posteriors below 10⁻⁹")
save(figure, folder / "theorem3_truncation.png")

worst = errors.max(axis=1)
claim(
    (np.diff(worst) < 0).all() and worst[-1] < 1e-4,
    f"the worst relative error falls from {worst[0]:.2g} at N = {COUNTS[0]} "
    f"to {worst[-1]:.1e} at N = {COUNTS[-1]} (limit 1e-4)",
)
claim(
    tracker.phones == ("1",) and drift < 1e-4,
    f"pruning leaves {len(tracker.phones)} of {ALL} models, and moves the source's posterior "
    f"by at most {drift:.1e} (limit 1e-4)",
)
