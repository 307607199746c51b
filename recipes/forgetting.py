"""Lemmas 7 and 8: the filter forgets its past at least as fast as (1 − 2β)ᵐ."""

import numpy as np
from _recipe import COLOURS, PREDICTED, begin, claim, panels, paper_model, save

from phonclass import Bank, theory

STEPS, SEQUENCES = 30, 200

folder = begin(__doc__)
rng = np.random.default_rng(0)
figure, (left, right) = panels(1, 2, sharey=True)
m = np.arange(1, STEPS + 1)
claims = []


def swayed(model, symbols):
    """Lemma 8: how much each prediction changes when 50 earlier symbols are known too."""
    bank = Bank.of({"model": model})
    longer = np.concatenate([rng.integers(2, size=50), symbols])
    with_past = np.exp(-theory.step_losses(bank, longer)[50:, 0])
    return abs(with_past - np.exp(-theory.step_losses(bank, symbols)[:, 0]))


for beta, colour in zip((0.05, 0.1, 0.2), COLOURS, strict=False):
    # Sticky states and vague symbols give the longest memory for a given β.
    model = paper_model([[1 - beta, beta], [beta, 1 - beta]], [[0.7, 0.3], [0.3, 0.7]])
    sequences = rng.integers(2, size=(SEQUENCES, STEPS + 1))
    bound = theory.forgetting_bound(model, STEPS)
    by_state = np.max([theory.forgetting(model, each[:-1]) for each in sequences], axis=0)
    # Symbol m + 1 is the one that is predicted from m others.
    by_past = np.max([swayed(model, each)[1:] for each in sequences], axis=0)
    for axes, lemma, gaps in ((left, 7, by_state), (right, 8, by_past)):
        axes.semilogy(m, gaps, color=colour, label=f"β = {beta}")
        axes.semilogy(m, bound, **PREDICTED | {"color": colour})
        share = (gaps / bound).max()
        claims.append((share <= 1, f"Lemma {lemma}, β = {beta}: at most {share:.2f} of the bound"))

left.plot([], [], **PREDICTED, label="the bound")
left.legend()
left.set(xlabel="steps since, m", ylabel="largest change of a prediction")
left.set_title("Lemma 7: the state that it started in")
right.set(xlabel="steps since, m")
right.set_title("Lemma 8: the symbols that came before")
save(figure, folder / "forgetting.png")
for holds, measured in claims:
    claim(holds, measured)
