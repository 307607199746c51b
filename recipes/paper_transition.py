"""Section 5, the third experiment: from [ah] to [n], with the floor ε and without it."""

import _paper as paper
import numpy as np
from _recipe import begin, claim, panels, save

folder = begin(__doc__)
tokens = paper.read_tokens()
bank, shown, held_out = paper.example(tokens)
symbols = shown.transition
floored, fixed = paper.track(bank, symbols, paper.FLOOR), paper.track(bank, symbols)

paper.save_panel(folder / "paper_transition_signal.png", "[ah] to [n], quantized", symbols)
for name, how, posteriors in (
    ("posteriors", "ε = 0.001", floored),
    ("no_floor", "no floor", fixed),
):
    title = f"The posteriors from [ah] to [n], with {how}"
    paper.save_panel(folder / f"paper_transition_{name}.png", title, symbols, posteriors)

figure, (left, right) = panels(1, 2, size=(8.4, 2.6))
for axes, title, posteriors in ((left, "With ε = 0.001", floored), (right, "With no floor", fixed)):
    paper.draw_posteriors(axes, symbols, posteriors)
    axes.set_title(title, pad=16)
paper.add_legend(figure)
save(figure, folder / "paper_transition.png")

pairs = [(models, token) for models, others in paper.each_alone(tokens) for token in others]
for floor in (paper.FLOOR, 0.0):
    here = [paper.followed(bank, token, floor) for token in held_out]
    overall = [paper.followed(models, token, floor) for models, token in pairs]
    print(
        f"held-out transitions followed with ε = {floor:g}: {paper.share(here)} with these models, "
        f"{paper.share(overall)} with each token in turn as the training set"
    )

# How many steps after the boundary [ah] leads for the last time.
soon, late = (np.flatnonzero(each[:, 0] >= 0.5)[-1] + 1 - paper.STEPS for each in (floored, fixed))
claim(
    soon < late, f"in the figure, [n] takes over {soon} steps late with the floor, {late} without"
)
