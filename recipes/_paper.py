"""What the recipes of the paper's section 5 share: its tokens, its models and its figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from _recipe import COLOURS, CORPORA, panels, save
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

import phonclass
from phonclass import Bank, DiscreteHMM, Tracker, WaveformQuantizer

STATES = {"ah": 12, "n": 17}
STEPS, LEVELS = 120, 16
FLOOR = 1e-3
SURE = 0.99

Symbols = NDArray[np.int64]
Posteriors = NDArray[np.float64]


class Token(NamedTuple):
    """One utterance of "one"."""

    name: str
    middles: dict[str, Symbols]  #: the middle 120 steps of each phone
    transition: Symbols  #: 120 steps on each side of the boundary


def read_tokens() -> list[Token]:
    """The tokens of corpora/one in which both phones last 120 steps, in order of name."""
    quantizer = WaveformQuantizer(sample_rate=10_000, subsample=5, levels=LEVELS)
    tokens = []
    for path in sorted(CORPORA.glob("one/*/*.flac"), key=lambda path: path.stem):
        # Quantized before it is cut, so that the running peak has its past.
        symbols, grid, _ = quantizer.quantize(*phonclass.read_audio(path))
        intervals = phonclass.read_labels(path.with_suffix(".TextGrid"), tier="phones")
        spans = grid.spans(intervals, len(symbols))
        span = {each.label: steps for each, steps in zip(intervals, spans, strict=True)}
        if all(span[phone][1] - span[phone][0] >= STEPS for phone in STATES):
            starts = {phone: (span[phone].sum() - STEPS) // 2 for phone in STATES}
            middles = {phone: symbols[at : at + STEPS] for phone, at in starts.items()}
            boundary = span["n"][0]
            tokens.append(Token(path.stem, middles, symbols[boundary - STEPS : boundary + STEPS]))
    return tokens


def train(tokens: Sequence[Token], seed: int = 0) -> Bank:
    """Both phones' models, by hmmlearn's Baum–Welch with a pseudo-count of 0.03."""
    hmms = {}
    for phone, states in STATES.items():
        hmm = DiscreteHMM(
            states,
            transmat_prior=1.03,
            emissionprob_prior=1.03,
            n_features=LEVELS,
            n_iter=50,
            tol=0,
            params="te",
            random_state=seed,
            engine="hmmlearn",
        )
        hmm.fit(np.concatenate([each.middles[phone] for each in tokens]), [STEPS] * len(tokens))
        # The paper is uniform one transition before the first symbol (equation 23).
        hmm.startprob_ = hmm.transmat_.mean(axis=0)
        hmms[phone] = hmm
    return Bank.from_hmmlearn(hmms)


def track(bank: Bank, symbols: Symbols, floor: float = 0.0) -> Posteriors:
    """p([ah]) and p([n]) after each step."""
    return Tracker(bank, floor=floor, engine="hmmlearn").update(symbols)


def final_posterior(bank: Bank, token: Token, phone: str) -> float:
    """The posterior of the right phone at the end of its 120 steps."""
    return float(track(bank, token.middles[phone])[-1, bank.phones.index(phone)])


def phones_right(bank: Bank, tokens: Sequence[Token]) -> list[bool]:
    return [final_posterior(bank, token, phone) > 0.5 for token in tokens for phone in STATES]


def followed(bank: Bank, token: Token, floor: float = FLOOR) -> bool:
    """Whether p([ah]) passes 0.99 in the vowel, and p([n]) ends above 0.99."""
    ah, n = track(bank, token.transition, floor).T
    return bool(ah[:STEPS].max() > SURE and n[-1] > SURE)


def share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({np.mean(outcomes):.1%})"


def example(tokens: Sequence[Token]) -> tuple[Bank, Token, list[Token]]:
    """Models of one token, the token that the figures show, and all the held-out tokens."""
    first, *held_out = tokens
    bank = train([first])
    good = [
        token
        for token in held_out
        if followed(bank, token) and all(final_posterior(bank, token, p) > SURE for p in STATES)
    ]
    if not good:
        raise SystemExit("FAILED  the three experiments succeed together on no held-out token")
    print(f"trained on {first.name}, the first of the {len(tokens)} tokens by name")
    print(
        f"showing {good[0].name}, chosen for its success: the first by name of the {len(good)} "
        f"held-out tokens, out of {len(held_out)}, on which all three experiments succeed"
    )
    return bank, good[0], held_out


def each_alone(tokens: Sequence[Token]) -> list[tuple[Bank, list[Token]]]:
    """The models of each token in turn, with the tokens that they have not seen."""
    return [(train([own]), [each for each in tokens if each is not own]) for own in tokens]


def draw_signal(axes: Axes, symbols: Symbols, colour: str = "black", width: float = 1.0) -> None:
    """Steps and levels count from 1, as the paper's do."""
    axes.plot(np.arange(1, len(symbols) + 1), symbols + 1, color=colour, lw=width, label="signal")
    # The same margin as the posteriors have, so that 1 and 16 lie on 0 and 1.
    margin = 0.05 * (LEVELS - 1)
    axes.set(xlim=(0, len(symbols)), ylim=(1 - margin, LEVELS + margin), yticks=[1, 4, 8, 12, 16])
    axes.set(xlabel="step t (0.5 ms each)", ylabel="level")
    if len(symbols) > STEPS:
        axes.axvspan(STEPS + 0.5, len(symbols), color="0.94", lw=0, zorder=0)
        for phone, middle in zip(STATES, (0.25, 0.75), strict=True):
            axes.text(middle, 1, f"[{phone}]", transform=axes.transAxes, ha="center", va="bottom")


def draw_posteriors(axes: Axes, symbols: Symbols, posteriors: Posteriors) -> None:
    """The lines of the paper's captions: solid signal, dash-dotted p([ah]), dashed p([n])."""
    behind = axes.twinx()
    draw_signal(behind, symbols, "0.62", 0.8)
    behind.spines.right.set_visible(True)
    axes.set_zorder(1)
    axes.patch.set_visible(False)
    from_priors = np.vstack([[0.5, 0.5], posteriors])
    curves = zip(STATES, from_priors.T, ("-.", "--"), COLOURS[:2], strict=True)
    for phone, curve, style, colour in curves:
        axes.plot(curve, style, color=colour, lw=1.8, label=f"p([{phone}])")
    axes.set(xlabel=behind.get_xlabel(), ylabel="posterior", ylim=(-0.05, 1.05), yticks=[0, 0.5, 1])


def add_legend(figure: Figure) -> None:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=3, handlelength=3)


def save_panel(
    path: Path, title: str, symbols: Symbols, posteriors: Posteriors | None = None
) -> None:
    """One of the paper's figures: a signal alone, or the posteriors over it."""
    figure, axes = panels(size=(6.0, 2.6 if posteriors is None else 2.9))
    axes.set_title(title, pad=16 if len(symbols) > STEPS else None)
    if posteriors is None:
        draw_signal(axes, symbols)
    else:
        draw_posteriors(axes, symbols, posteriors)
        add_legend(figure)
    save(figure, path)
