"""Theorem 1: the log ratio of two posteriors falls at the difference of the models' KL rates."""

import numpy as np
from _recipe import PREDICTED, begin, claim, panels, random_model, save

from phonclass import Bank, Tracker, theory

folder = begin(__doc__)
rng = np.random.default_rng(0)

# As the theorem allows, none of the models is the source.
source = random_model(rng, 3, 6)
models = [random_model(rng, 3, 6) for _ in range(4)]
rates = [theory.kl_rate(source, model, steps=1_000_000, seed=rng).value for model in models]
order = np.argsort(rates)
bank = Bank.of({str(rank): models[index] for rank, index in enumerate(order, 1)})
predicted = min(rates) - np.sort(rates)[1:]

# The prediction has not seen these symbols.
symbols = theory.sample(source, 1_000_000, seed=rng).symbols
tracker = Tracker(bank)
steps, ratios = [], []
for block in np.split(symbols, 200):
    tracker.update(block)
    steps.append(tracker.steps)
    ratios.append(tracker.log_posteriors[1:] - tracker.log_posteriors[0])
measured = np.polyfit(steps, ratios, 1)[0]

figure, axes = panels()
thousands = np.array(steps) / 1000
labels = [f"model {phone} against model 1" for phone in bank.phones[1:]]
axes.plot(thousands, np.array(ratios) / 1000, linewidth=3, alpha=0.7, label=labels)
axes.plot(thousands, np.outer(thousands, predicted), **PREDICTED)[0].set_label("predicted")
axes.set(xlabel="thousands of steps", ylabel="log posterior ratio (thousands of nats)")
axes.set_title("Theorem 1: worse models lose at a constant rate")
axes.legend()
save(figure, folder / "theorem1_rate.png")

for phone, slope, expected in zip(bank.phones[1:], measured, predicted, strict=True):
    error = abs(slope / expected - 1)
    claim(
        error < 0.05,
        f"model {phone}: slope {slope:.4f} nats per step, predicted {expected:.4f}: "
        f"off by {error:.1%} (limit 5%)",
    )
