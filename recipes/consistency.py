"""The supervised estimator is consistent: with ℓ sequences, its error falls as 1/√ℓ."""

import numpy as np
from _recipe import PREDICTED, begin, claim, panels, plain_ticks, random_model, save

from phonclass import theory

COUNTS = np.array([100, 200, 400, 800, 1600, 3200, 6400])
LENGTH, REPEATS, SIZES = 6, 20, {"n_states": 3, "n_symbols": 4}

folder = begin(__doc__)
rng = np.random.default_rng(0)
source = random_model(rng, 3, 4)
family = theory.ExponentialFamily(LENGTH, **SIZES)
truth = family.probabilities(family.natural(source)).flat()


def draw(count):
    """Independent sequences, all at once, which is quicker than one `theory.sample` each."""
    states = [choose(np.tile(source.start, (count, 1)))]
    for _ in range(LENGTH - 1):
        states.append(choose(source.transition[states[-1]]))
    paths = np.transpose(states)
    return choose(source.emission[paths]), paths


def choose(probabilities):
    return rng.multinomial(1, probabilities).argmax(axis=-1)


def errors(count):
    """Of the probabilities, since the natural parameters are not identifiable."""
    symbols, states = draw(count)
    positional = theory.fit_positional(symbols, states, **SIZES)
    hmm = theory.fit_supervised(symbols.ravel(), states.ravel(), [LENGTH] * count, **SIZES)
    tied = family.probabilities(family.natural(hmm))
    return [np.mean((estimate.flat() - truth) ** 2) for estimate in (positional, tied)]


rms = np.sqrt([np.mean([errors(count) for _ in range(REPEATS)], axis=0) for count in COUNTS])
names = ["by position", "tied"]

figure, axes = panels()
axes.loglog(COUNTS, rms, "o", label=names)
guides = np.outer(np.sqrt(COUNTS[-1] / COUNTS), rms[-1])
axes.loglog(COUNTS, guides, **PREDICTED)[0].set_label("1/√ℓ")
axes.set(xlabel="sequences, ℓ", ylabel="RMS error of the probabilities")
axes.set_title("The supervised estimator is consistent")
plain_ticks(axes.xaxis, axes.yaxis)
axes.legend()
save(figure, folder / "consistency.png")

for name, slope in zip(names, np.polyfit(np.log(COUNTS), np.log(rms), 1)[0], strict=True):
    claim(abs(slope + 0.5) <= 0.1, f"{name}: the slope is {slope:.3f} (target −0.5 ± 0.1)")
