"""Summaries for people to read, as plain text."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from phonclass.io import visible

if TYPE_CHECKING:
    from phonclass.evaluation.scores import Evaluation
    from phonclass.model.model import Model


def training_summary(model: "Model") -> str:
    record = model.record
    intervals = sum(each.tokens for each in record.phones if each.phone)
    background = " and the background" if "" in model.phones else ""
    lines = [
        f"Learned {len(model.decoder.answers)} phones{background} from {intervals:,} intervals "
        f"in {record.recordings:,} recording(s)."
    ]
    if record.transcribed:
        lines.append(
            f"Of those, {record.recordings - record.transcribed:,} were segmented, and "
            f"{record.transcribed:,} only transcribed. On the transcribed ones, accuracy is "
            "measured against phonclass's own alignment."
        )
    cap = record.settings.get("iterations")
    if stopped := [_name(x.phone) for x in record.phones if x.iterations and not x.converged]:
        lines.append(f"Not converged, stopped at the cap of {cap} iterations: {' '.join(stopped)}")
    if record.accuracy is None:
        return "\n".join([*lines, "There was too little to hold out, so nothing is calibrated."])
    lines.append(
        f"Held-out accuracy: {record.accuracy:.1%} of {record.held_out:,} intervals, "
        f"split by {record.held_out_by}."
    )
    if weakest := record.weakest(8):
        shown = ", ".join(f"{_name(x.phone)} {x.right}/{x.held_out}" for x in weakest)
        lines.append(f"Weakest phones: {shown}")
    return "\n".join(lines)


def label_sources(tiers: Mapping[str, int], from_folders: bool) -> str:
    if from_folders:
        return "the folders' names, since no label file lies beside the recordings"
    return ", ".join(
        f"the tier {visible(name)!r} of {count:,} file(s)" for name, count in tiers.items()
    )


def model_report(model: "Model", facts: Mapping[str, Any]) -> str:
    quantizer, theory = facts["quantizer"], facts["theory"]
    ahead = quantizer["lookahead"]
    lines = [
        f"Quantizer: {quantizer['name']}, {quantizer['symbols']:,} symbols, a step of "
        f"{1000 * quantizer['step']:g} ms, "
        + ("not causal" if ahead is None else f"a look-ahead of {1000 * ahead:g} ms"),
        f"           {_pairs(quantizer['settings'])}",
        f"Training:  {_pairs(facts['settings'])}",
        "",
        training_summary(model),
        "",
    ]
    lines += _table(
        ["phone", "states", "intervals", "held out, right", "Baum-Welch"],
        (
            [
                _name(x["phone"]),
                str(x["states"]),
                f"{x['tokens']:,}",
                f"{x['right']}/{x['held_out']}" if x["held_out"] else "-",
                f"{'converged in' if x['converged'] else 'stopped at the cap,'} {x['iterations']}"
                if x["iterations"]
                else "not run",
            ]
            for x in facts["phones"]
        ),
    )
    bounds = f"β = {theory['beta']:.2g}, γ = {theory['gamma']:.2g}"
    if not theory["holds"]:
        broken = len({*theory["breaking_b3"], *theory["breaking_b4"]})
        return "\n".join(
            [
                *lines,
                f"\nThe theorems' assumptions do not hold ({bounds}): {broken} model(s) have a",
                "probability of 0, as left-to-right models do. --topology ergodic meets them.",
            ]
        )
    lines.append(f"\nThe theorems' assumptions hold ({bounds}).")
    if theory["pairs"]:
        lines.append(
            f"The hardest pairs, and about how long {theory['certainty']:.0%} certainty takes:\n"
        )
        lines += _table(
            ["phone", "rival", "KL, nats a step", "ms if phone", "ms if rival"],
            (
                [
                    *map(_name, (x["phone"], x["rival"])),
                    f"{x['nats_per_step']:.3f} ± {x['standard_error']:.3f}",
                    *(
                        "never" if x[key] is None else f"{x[key]:,.1f}"
                        for key in ("ms", "reverse_ms")
                    ),
                ]
                for x in theory["pairs"]
            ),
            left=2,
        )
    return "\n".join(lines)


def corpus_report(facts: Mapping[str, Any]) -> str:
    rates = ", ".join(f"{rate:,} Hz ({count:,})" for rate, count in facts["rates"].items())
    seconds = facts["seconds"]
    lines = [
        f"Files:     {facts['files']:,}, of which {facts['labelled']:,} have labels",
        f"Duration:  {seconds:,.1f} s"
        + (f" ({seconds / 60:,.1f} minutes)" if seconds > 90 else ""),
        f"Rates:     {rates or 'none'}",
        *(_words(facts["words"]) if "words" in facts else _phones(facts)),
        f"\nProblems:  {len(facts['problems']) or 'none'}",
    ]
    for problem in facts["problems"]:
        lines.append(f"  {'error' if problem['fatal'] else 'note '}  {visible(problem['message'])}")
    return "\n".join(lines)


def _phones(facts: Mapping[str, Any]) -> list[str]:
    phones = sum(bool(each["phone"]) for each in facts["phones"])
    sources = label_sources(facts["tiers"], facts["from_folders"])
    rows = (
        [
            _name(x["phone"]),
            f"{x['intervals']:,}",
            f"{x['seconds']:,.2f}",
            f"{1000 * x['mean']:,.0f}",
        ]
        for x in facts["phones"]
    )
    return [
        f"Intervals: {facts['intervals']:,}, of {phones} phones",
        *([f"Labels:    {sources}"] if sources else []),
        "",
        *_table(["phone", "intervals", "total s", "mean ms"], rows),
    ]


def _words(words: Mapping[str, Any]) -> list[str]:
    lacking = sum(words["unknown"].values())
    unknown = [[visible(word), f"{count:,}"] for word, count in words["unknown"].items()]
    return [
        f"Words:     {words['count']:,}, of which {lacking:,} have no pronunciation",
        f"Phones:    {visible(' '.join(words['phones']))}",
        *(["", *_table(["unknown word", "times"], unknown)] if unknown else []),
    ]


def evaluation_report(scores: "Evaluation") -> str:
    low, high = scores.accuracy_interval
    lines = [
        f"Intervals          {scores.intervals:,}",
        f"Accuracy           {scores.accuracy:.1%} of {scores.intervals:,}  "
        f"(95% interval {low:.1%} to {high:.1%})",
        f"Top 3              {scores.top3:.1%} of {scores.intervals:,}",
        f"Calibration error  {scores.calibration_error:.3f} over {scores.intervals:,} answers",
    ]
    if edits := scores.edits:
        lines.append(
            f"Phone error rate   {edits.rate:.1%}  ({edits.substitutions:,} substitutions, "
            f"{edits.insertions:,} insertions, {edits.deletions:,} deletions in {edits.phones:,})"
        )
    if edges := scores.boundaries:
        shares = ", ".join(f"{share:.1%} within {ms} ms" for ms, share in edges.within_ms.items())
        lines.append(f"Boundaries         of {edges.starts:,}: {shares}")
        lines.append(f"{'':19}median offset {edges.median_offset_ms:+.1f} ms")
        if edges.not_aligned:
            lines.append(f"{'':19}{edges.not_aligned:,} recording(s) could not be aligned")
    if scores.unknown:
        unknown = ", ".join(f"{_name(label)} ({count})" for label, count in scores.unknown.items())
        lines.append(f"Unknown labels     {unknown}: the model lacks them, so they count as errors")
    right = {x.phone: round((x.recall or 0) * x.intervals) for x in scores.phones}
    answers = Counter(right)
    for _, label, count in scores.confusions:
        answers[label] += count
    shares_of = (
        [_name(phone), f"{count:,}", _share(recall), f"{answers[phone]:,}", _share(precision)]
        for phone, count, precision, recall in scores.phones
    )
    lines += ["", *_table(["phone", "intervals", "recall", "answers", "precision"], shares_of)]
    if scores.confusions:
        commonest = ([_name(a), _name(b), f"{count:,}"] for a, b, count in scores.confusions[:10])
        lines += ["", *_table(["reference", "taken for", "intervals"], commonest, left=2)]
    return "\n".join(lines)


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _name(label: str) -> str:
    return visible(label) or "(background)"


def _pairs(settings: Mapping[str, Any]) -> str:
    return visible(", ".join(f"{name} {value}" for name, value in settings.items()))


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """Aligned lines. The first `left` columns are text, and the others numbers."""
    every = [header, *rows]
    widths = [max(map(cell_len, column)) for column in zip(*every, strict=True)]

    def padded(column: int, text: str) -> str:
        padding = " " * (widths[column] - cell_len(text))
        return text + padding if column < left else padding + text

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in every]
