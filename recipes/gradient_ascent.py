"""Gradient ascent on the likelihood reaches the closed form, whose marginals are the data's."""

import numpy as np
from _recipe import begin, claim, panels, random_model, save

from phonclass import theory

SEQUENCES, LENGTH, SIZES = 2000, 5, {"n_states": 2, "n_symbols": 3}

folder = begin(__doc__)
rng = np.random.default_rng(0)
source = random_model(rng, 2, 3)
draws = [theory.sample(source, LENGTH, seed=rng) for _ in range(SEQUENCES)]
symbols, states = np.stack(draws, axis=1)


def ascend(family, data, rate):
    """Plain gradient ascent from u = 0. The gradient is the data's Φ less the model's."""
    u = np.zeros(family.size)
    for _ in range(3000):
        u = u + rate * (data - family.gradient(u))
        yield u


family = theory.ExponentialFamily(LENGTH, **SIZES)
data = family.statistics(states=states, symbols=symbols)
closed = theory.fit_positional(symbols, states, **SIZES)
path = list(ascend(family, data, 1.0))[::10]
distances = [abs(family.probabilities(u).flat() - closed.flat()).max() for u in path]
mismatches = [abs(family.gradient(u) - data).max() for u in path]
exact = abs(family.gradient(family.natural(closed)) - data).max()

# Tied counts are the best only among normalized rows, and the family is wider than that.
tied = theory.ExponentialFamily(LENGTH, **SIZES, tied=True)
pooled = tied.statistics(states=states, symbols=symbols)
counted = theory.fit_supervised(symbols.ravel(), states.ravel(), [LENGTH] * SEQUENCES, **SIZES)
*_, top = ascend(tied, pooled, 0.2)
gain = tied.log_likelihood(top, pooled) - tied.log_likelihood(tied.natural(counted), pooled)

figure, axes = panels()
iterations = 1 + 10 * np.arange(len(path))
axes.semilogy(iterations, distances, label="probabilities against the closed form")
axes.semilogy(iterations, mismatches, label="marginals against the data's")
axes.set(xlabel="iterations", ylabel="largest difference")
axes.set_title("Gradient ascent, with parameters for each position")
axes.legend()
save(figure, folder / "gradient_ascent.png")

claim(exact < 1e-12, f"the closed form's marginals are within {exact:.0e} of the data's")
claim(distances[-1] < 1e-6, f"ascent ends within {distances[-1]:.0e} of it (limit 1e-6)")
claim(gain > -1e-9, f"with tied parameters, ascent passes counting by {gain:.1e} nats a sequence")
