"""Counting, Baum–Welch and discriminative training, compared on held-out speech.

Each bank classifies every interval alone, by its likelihoods and priors, so the scores are those of
the HMMs without the durations and the context that a whole model adds. They learn from the
smaller part of the prompts, which is quick and leaves the larger part to tell them apart.
"""

import warnings
from collections import defaultdict

import numpy as np
from _recipe import CORPORA, PREDICTED, begin, claim, panels, save

import phonclass
from phonclass import Tracker, theory

# Neighbouring frames repeat evidence, so likelihoods count for less than their face value.
SCALE = 0.3

folder = begin(__doc__)
warnings.filterwarnings("ignore", "Too little data")
corpus = CORPORA / "prompts"


def labelled_symbols(model, part):
    sequences = defaultdict(list)
    for path in sorted((corpus / part).glob("*.flac")):
        steps = model.quantize(*phonclass.read_audio(path))
        intervals = phonclass.read_labels(path.with_suffix(".TextGrid"), tier="phones")
        spans = steps.grid.spans(intervals, len(steps.symbols))
        for interval, (start, end) in zip(intervals, spans, strict=True):
            sequences[interval.label].append(steps.symbols[start:end])
    return sequences


def judge(bank, sequences):
    """For each interval, whether the bank is right, and its loss −log P(the label | symbols)."""
    tracker, right, losses = Tracker(bank), [], []
    for truth, group in zip(bank.indices(sequences), sequences.values(), strict=True):
        for symbols in group:
            tracker.reset()
            tracker.update(symbols)
            scores = SCALE * tracker.log_likelihoods + np.log(bank.priors)
            right.append(scores.argmax() == truth)
            losses.append(np.logaddexp.reduce(scores) - scores[truth])
    return np.array(right), np.array(losses)


seen, unseen = {}, {}
for name, method in (("supervised", "supervised"), ("Baum–Welch", "baum-welch")):
    model = phonclass.train(corpus / "test", quantizer="spectral", method=method)
    train, test = labelled_symbols(model, "test"), labelled_symbols(model, "train")
    seen[name], unseen[name] = judge(model.bank, train), judge(model.bank, test)
bank = theory.fit_discriminative(model.bank, train, scale=SCALE)
seen["hidden CRF"], unseen["hidden CRF"] = judge(bank, train), judge(bank, test)
commonest = max(map(len, test.values())) / sum(map(len, test.values()))

figure, axes = panels()
places = np.arange(len(seen))
for shift, label, results in ((-0.2, "training", seen), (0.2, "held out", unseen)):
    shares = [100 * right.mean() for right, _ in results.values()]
    axes.bar_label(axes.bar(places + shift, shares, 0.38, label=label), fmt="%.1f")
axes.axhline(100 * commonest, **PREDICTED, label="the commonest phone")
axes.set(xticks=places, xticklabels=list(seen), ylabel="intervals right (%)", ylim=(0, 108))
axes.set_title("Three ways to train a bank")
figure.legend(loc="outside lower center", ncols=3)
save(figure, folder / "training_methods.png")

for name, (right, losses) in unseen.items():
    claim(
        right.mean() > 3 * commonest,
        f"{name}: {right.mean():.1%} of {len(right)} held-out intervals right (limit "
        f"{3 * commonest:.1%}, three times the commonest phone), log loss {losses.mean():.3f}",
    )
before, after = seen["Baum–Welch"][1].mean(), seen["hidden CRF"][1].mean()
claim(after < before, f"the hidden CRF lowers the training loss from {before:.3f} to {after:.3f}")
gain = 100.0 * unseen["hidden CRF"][0] - 100.0 * unseen["Baum–Welch"][0]
error = gain.std(ddof=1) / np.sqrt(len(gain))
print(f"Held out, the hidden CRF gains {gain.mean():+.1f} ± {error:.1f} points on Baum–Welch.")
