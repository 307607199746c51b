"""Theorem 2: all the posterior mass goes to the models of least cross entropy."""

import itertools

import numpy as np
from _recipe import PREDICTED, begin, claim, panels, paper_model, random_model, save

from phonclass import Bank, Tracker, theory

STEPS = 20_000

folder = begin(__doc__)
rng = np.random.default_rng(0)
figure, ((outside, no_hmm), (twins, gap)) = panels(2, 2, sharex=True, sharey=True)
steps = np.arange(1, STEPS + 1)
claims = []


def converge(axes, title, bank, losses, symbols, measure):
    """Plot the posteriors, and claim that the model of the least loss ends with the mass."""
    posteriors = Tracker(bank).update(symbols)
    axes.plot(steps, posteriors, label=[f"{measure} {loss:.3f}" for loss in losses])
    axes.set_title(title)
    mass = posteriors[-1, np.argmin(losses)]
    claims.append((mass > 0.999, f"{title}: the best model ends with {mass:.6f}"))


source = random_model(rng, 3, 4)
bank = Bank.of({name: random_model(rng, 3, 4) for name in "abc"})
rates = [theory.kl_rate(source, hmm, seed=rng).value for hmm in bank.hmms]
symbols = theory.sample(source, STEPS, seed=rng).symbols
converge(outside, "A source outside the bank", bank, rates, symbols, "KL rate")


def rotation(count):
    """A noisy irrational rotation: its correlations neither fade nor repeat, as an HMM's must."""
    angle = (rng.random() + np.sqrt(2) / 20 * np.arange(count)) % 1
    noise = rng.random(count) < 0.3  # A3 asks that every symbol stay possible.
    return np.where(noise, rng.integers(4, size=count), (4 * angle).astype(int))


def ring(onward):
    moves = (1 - onward) * np.eye(4) + onward * np.roll(np.eye(4), 1, axis=1)
    return paper_model(0.96 * moves + 0.01, 0.7 * np.eye(4) + 0.075)


# This source's entropy is unknown, but it is the same term in every model's log loss (Lemma 4).
bank = Bank.of({str(onward): ring(onward) for onward in (0.15, 0.3, 0.45)})
losses = [theory.log_loss_rate(hmm, rotation(200_000)).value for hmm in bank.hmms]
converge(no_hmm, "A source that is no HMM", bank, losses, rotation(STEPS), "log loss")

twin = paper_model(source.transition[::-1, ::-1], source.emission[::-1])
bank = Bank.of({"the source": source, "its twin": twin, "another": random_model(rng, 3, 4)})
posteriors = Tracker(bank, priors=[1, 2, 7]).update(symbols)
twins.plot(steps, posteriors, label=bank.phones)
twins.set_title("Permuted twins, with priors of 1 to 2")
first, second = posteriors[-1, :2]
shared = np.allclose([first, second], [1 / 3, 2 / 3], rtol=0, atol=1e-6)
claims.append((shared, f"Twins with priors of 1 to 2 end with {first:.6f} and {second:.6f}"))


def blends():
    """Endlessly many models, which alternate between near the source and far from it."""
    for number in itertools.count(1):
        blur = 0.4 + 0.5 / number if number % 2 else 0.1 + 0.1 / number
        emission = (1 - blur) * source.emission + blur / 4
        yield paper_model(source.transition, emission), 1 / number**2


# The infimum of this family's rates is never reached, so only the set as a whole can win.
bank = theory.truncate(blends(), 40)
rates = np.array([theory.kl_rate(source, hmm, seed=1).value for hmm in bank.hmms])
delta, epsilon = rates[1::2].max(), rates[::2].min()
posteriors = Tracker(bank, priors=bank.priors).update(symbols)
good = posteriors[:, rates <= delta].sum(axis=1)
gap.plot(steps, good, label=f"KL ≤ δ = {delta:.4f}")
gap.plot(steps, 1 - good, label=f"KL ≥ ε = {epsilon:.4f}")
gap.set_title("40 models of a family with a δ–ε gap")
claims.append(
    (
        delta < epsilon and good[-1] > 0.999,
        f"δ = {delta:.4f}, ε = {epsilon:.4f}: the models within δ go from "
        f"{bank.priors[rates <= delta].sum():.2f} to {good[-1]:.6f}",
    )
)

for share in (1 / 3, 2 / 3):
    twins.axhline(share, **PREDICTED)
for axes in figure.axes:
    axes.set(xscale="log", xlabel="steps", ylabel="posterior")
    axes.legend(loc="upper right" if axes is twins else "center right")
    axes.label_outer()
save(figure, folder / "theorem2_mass.png")
for holds, measured in claims:
    claim(holds, measured)
