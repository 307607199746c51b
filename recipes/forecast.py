"""The forecast of how long two phones take to tell apart, against simulation."""

import numpy as np
from _recipe import PREDICTED, begin, claim, panels, paper_model, plain_ticks, random_model, save

from phonclass import Bank, Tracker, theory

RUNS = 400

folder = begin(__doc__)
rng = np.random.default_rng(0)

# Models ever further from the first give both easy pairs and hard ones.
first, hmms = random_model(rng, 4, 16), {}
for share in (0, 0.2, 0.3, 0.45, 0.6, 0.8, 1):
    other = random_model(rng, 4, 16)
    tables = [(1 - share) * a + share * b for a, b in zip(first[1:3], other[1:3], strict=True)]
    hmms[str(share)] = paper_model(*tables)
bank = Bank.of(hmms)


def wait(tracker, source):
    """The number of steps until the first phone's posterior reaches 99%."""
    tracker.reset()
    posteriors = tracker.update(theory.sample(source, 3000, seed=rng).symbols)
    return 1 + np.flatnonzero(posteriors[:, 0] >= 0.99)[0]


pairs = theory.separability(bank, certainty=0.99).pairs
forecast = np.array([pair.steps for pair in pairs])
simulated = []
for pair in pairs:
    tracker = Tracker(bank.subset([pair.phone, pair.rival]))
    simulated.append(np.mean([wait(tracker, bank[pair.phone]) for _ in range(RUNS)]))

figure, axes = panels()
ends = [0.8 * forecast.min(), 1.25 * forecast.max()]
axes.loglog(ends, ends, **PREDICTED, label="equal")
axes.loglog(forecast, simulated, "o", label="a pair of models")
axes.set(xlabel="forecast steps", ylabel=f"mean steps in {RUNS} runs")
axes.set_title("The wait for 99% certainty")
plain_ticks(axes.xaxis, axes.yaxis)
axes.legend()
save(figure, folder / "forecast.png")

errors = abs(forecast / simulated - 1)
claim(
    np.median(errors) < 0.1 and errors.max() < 0.35,
    f"{len(pairs)} pairs that need {min(simulated):.0f} to {max(simulated):.0f} steps: the "
    f"forecast is off by a median of {np.median(errors):.1%} (limit 10%), "
    f"and at most {errors.max():.1%} (limit 35%)",
)
