"""How often the paper's experiments succeed on held-out tokens, with 1 to 8 training tokens."""

import _paper as paper
import numpy as np
from _recipe import COLOURS, begin, claim, panels, save
from matplotlib.ticker import PercentFormatter

SEEDS, SIZES = range(10), range(1, 9)
OUTCOMES = ("isolated phones right", "transitions followed", "transitions followed with no floor")

folder = begin(__doc__)
tokens = paper.read_tokens()


def success(size: int, seed: int) -> list[float]:
    """The share of each outcome, on all the tokens that a random split leaves out of training."""
    shuffled = [tokens[index] for index in np.random.default_rng(seed).permutation(len(tokens))]
    bank, held_out = paper.train(shuffled[:size], seed), shuffled[size:]
    outcomes = (
        paper.phones_right(bank, held_out),
        [paper.followed(bank, token) for token in held_out],
        [paper.followed(bank, token, floor=0.0) for token in held_out],
    )
    return [float(np.mean(each)) for each in outcomes]


shares = np.array([[success(size, seed) for seed in SEEDS] for size in SIZES])
means = shares.mean(axis=1)
print(f"{len(tokens)} tokens, mean of {len(SEEDS)} random splits")
print("training tokens", *OUTCOMES, sep="  ")
for size, row in zip(SIZES, means, strict=True):
    cells = (f"{mean:{len(name)}.1%}" for name, mean in zip(OUTCOMES, row, strict=True))
    print(f"{size:15}", *cells, sep="  ")

figure, axes = panels(1, 3, size=(8.4, 2.9), sharey=True)
for column, (panel, name) in enumerate(zip(axes, OUTCOMES, strict=True)):
    # Spread sideways, since many splits score the same.
    beside = np.add.outer(SIZES, np.linspace(-0.22, 0.22, len(SEEDS)))
    colour = COLOURS[column]
    dots = panel.scatter(beside, shares[..., column], 6, colour, alpha=0.35, linewidths=0)
    (line,) = panel.plot(SIZES, means[:, column], "o-", color=colour)
    panel.set(xlabel="training tokens", xticks=SIZES, ylim=(-0.03, 1.03))
    panel.set_title(name.capitalize().replace(" with", ","))
    panel.grid(axis="y", color="0.92")
    panel.set_axisbelow(True)
    if column == 0:
        panel.legend([line, dots], [f"mean of {len(SEEDS)} splits", "one split"], loc="lower right")
axes[0].set_ylabel("share of the held-out tokens")
axes[0].yaxis.set_major_formatter(PercentFormatter(1))
save(figure, folder / "paper_success.png")

right, followed, _ = means[-1]
claim(right >= 0.95, f"with 8 tokens, {right:.1%} of the isolated phones are right (at least 95%)")
claim(followed >= 0.85, f"with 8 tokens, {followed:.1%} of transitions are followed (at least 85%)")
