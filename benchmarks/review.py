"""The loop of review: finding planted mistakes, and updating a model with a new voice."""

import warnings

import numpy as np
from _common import HERE, PHONCLASS, Bench, evaluate, run, show
from _slips import with_slips

import phonclass
from phonclass.io import audio_info

TOP = 20


def audit(bench: Bench) -> None:
    for kind in ("label", "boundary"):
        found = []
        for language in bench.languages:
            slips = with_slips(language, folder := bench.work / "slips", kind, seed=0)
            top = [x for x in phonclass.audit(folder)[:TOP] if x.is_doubtful]
            found.append(
                [
                    any(x.file.name == name and x.start - 1e-6 <= at <= x.end + 1e-6 for x in top)
                    for name, at in slips
                ]
            )
        every, others = np.concatenate(found), np.concatenate(found[1::2])
        shares = f"{every.mean():.1%} of {len(every)}; every second list {others.mean():.1%}"
        show(f"word lists, a changed {kind} in the top {TOP}", shares)


def update(bench: Bench) -> None:
    prompts, timit = HERE.parent / "corpora" / "prompts", bench.timit
    files = sorted(prompts.glob("train/*.flac"))
    new = files[: np.searchsorted(np.cumsum([audio_info(x).duration for x in files]), 30) + 1]
    ways = {
        "trained on both": timit.train.arguments,
        "updated": ["--from", bench.model(timit), "--label-map", "timit39"],
    }
    for name, arguments in ways.items():
        model = bench.work / "updated.model"
        taken = run([*PHONCLASS, "train", *new, *arguments, "-o", model]).seconds
        voice, old = evaluate(model, prompts / "test"), evaluate(model, *timit.test.arguments)
        show(name, f"new voice {voice['accuracy']:.1%}, old {old['accuracy']:.1%}, {taken:.1f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", phonclass.PhonclassWarning)
    sections = {"audit": audit, "update": update}
    Bench(Bench.parser(__doc__, list(sections))).run(sections)
