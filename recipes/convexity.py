"""log Z is convex: it lies below its chords, and its Hessian has no negative eigenvalue."""

import numpy as np
from _recipe import PREDICTED, begin, claim, panels, save

from phonclass import theory

folder = begin(__doc__)
rng = np.random.default_rng(0)
figure, (left, right) = panels(1, 2)
shares = np.linspace(0, 1, 41)
claims = []

for number, name in enumerate(("by position", "tied")):
    family = theory.ExponentialFamily(6, n_states=3, n_symbols=4, tied=name == "tied")
    gaps, spectra = [], []
    for a, b in rng.normal(size=(20, 2, family.size)):
        values = np.array([family.log_partition(a + share * (b - a)) for share in shares])
        gaps.append(values - np.interp(shares, [0, 1], values[[0, -1]]))
        spectra.append(np.linalg.eigvalsh(family.hessian(a))[::-1])
    left.plot(shares, np.transpose(gaps), color=f"C{number}", linewidth=0.7, alpha=0.7)
    right.plot(np.arange(1, family.size + 1), spectra[0], ".", label=name)
    bend, least = np.diff(gaps, 2).min(), np.min(spectra)
    flat = np.sum(spectra[0] < 1e-10)
    claims += [
        (bend > 0, f"{name}: the least second difference along 20 lines is {bend:.1e}"),
        (
            least > -1e-10,
            f"{name}: the least eigenvalue is {least:.0e}; {flat} of {family.size} are zero",
        ),
    ]

left.axhline(0, **PREDICTED)
left.set(xlabel="the way from one random u to another", ylabel="log Z less its chord")
left.set_title("Below every chord")
right.set_yscale("symlog", linthresh=1e-4)
right.set(xlabel="rank", ylabel="eigenvalue", ylim=(-2e-5, None))
right.set_title("The Hessian is semidefinite")
right.legend()
save(figure, folder / "convexity.png")
for holds, measured in claims:
    claim(holds, measured)
