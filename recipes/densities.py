"""The remark on continuous observations: a source with bounded densities converges too."""

import numpy as np
from _recipe import begin, claim, panels, paper_model, save

from phonclass import Bank, Tracker, theory

STEPS, DEPTH = 5000, 0.8
# Where each model's two states have the peaks of their densities.
PEAKS = {"the source": [0.25, 0.75], "near": [0.3, 0.7], "far": [0.35, 0.65]}

folder = begin(__doc__)
rng = np.random.default_rng(0)


def density(y, peaks):
    """(len(y), states) densities on [0, 1], none below γ = 1 − DEPTH."""
    return 1 + DEPTH * np.cos(2 * np.pi * (y[:, None] - peaks))


# The densities take the place of Q, so one symbol stands in for it.
chain = paper_model([[0.9, 0.1], [0.2, 0.8]], [[1], [1]])
states = theory.sample(chain, STEPS, seed=rng).states
grid = np.linspace(0, 1, 2001)
cumulative = density(grid, PEAKS["the source"]).cumsum(axis=0)
quantiles = rng.random(STEPS)
y = np.choose(states, [np.interp(quantiles, each / each[-1], grid) for each in cumulative.T])

tracker = Tracker(Bank.of(dict.fromkeys(PEAKS, chain)))
posteriors = tracker.update_densities({name: density(y, peaks) for name, peaks in PEAKS.items()})

figure, (left, right) = panels(1, 2)
for number, peaks in enumerate(PEAKS.values()):
    left.plot(grid, density(grid, peaks), color=f"C{number}")
left.set(xlabel="observation", ylabel="density", ylim=(0, None))
left.set_title("The two states of each model")
right.semilogx(np.arange(1, STEPS + 1), posteriors, label=list(PEAKS))
right.set(xlabel="steps", ylabel="posterior")
right.set_title("The tracker on densities")
right.legend(loc="upper left")
save(figure, folder / "densities.png")

rest = np.logaddexp.reduce(tracker.log_posteriors[1:]) / np.log(10)
claim(rest < -6, f"after {STEPS} steps the wrong models hold 1e{rest:.0f} (limit 1e-6)")
