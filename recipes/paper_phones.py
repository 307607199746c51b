"""Section 5, the first two experiments: [ah] and [n], each told apart within 120 steps."""

import _paper as paper
from _recipe import begin, claim

folder = begin(__doc__)
tokens = paper.read_tokens()
bank, shown, held_out = paper.example(tokens)

for phone, symbols in shown.middles.items():
    posteriors = paper.track(bank, symbols)
    paper.save_panel(folder / f"paper_{phone}_signal.png", f"[{phone}], quantized", symbols)
    title = f"The posteriors over [{phone}]"
    paper.save_panel(folder / f"paper_{phone}_posteriors.png", title, symbols, posteriors)

print(f"held-out phones right with these models: {paper.share(paper.phones_right(bank, held_out))}")
right = [each for pair in paper.each_alone(tokens) for each in paper.phones_right(*pair)]
claim(
    sum(right) > len(right) / 2,
    f"better than chance, with each token in turn as the training set: {paper.share(right)}",
)
