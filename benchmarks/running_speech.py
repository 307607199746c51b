"""Speech without boundaries: segmenting beside pocketsphinx, tracking, auditing, and long files."""

import csv
from itertools import groupby

import numpy as np
import soundfile
from _common import PEER, PHONCLASS, Bench, evaluate, quickest, run, show, summary

import phonclass
from phonclass.io import audio_info, format_intervals, load_label_map, read_annotation
from phonclass.training import metrics


def segmenting(bench: Bench) -> None:
    for split in bench.splits:
        model, files = bench.model(split), split.test.files
        show(split.name, summary(evaluate(model, *split.test.arguments)))
        loaded, right, sure = phonclass.load(model), [], []
        for each in split.test.recordings:
            segments = loaded.segment(*phonclass.read_audio(each.path))
            right += [
                *metrics.middles_right(
                    read_annotation(each, split.test.options).intervals, segments
                )
            ]
            sure += [segment.posterior for segment in segments]
        judged = ~np.isnan(right)
        bins = metrics.reliability(np.array(right)[judged], np.array(sure)[judged])
        show("  calibration error of the segments", f"{metrics.calibration_error(bins):.3f}")

        seconds = sum(audio_info(path).duration for path in files)
        ours = quickest([*PHONCLASS, "segment", model, *files], one_core=True).seconds
        peer = run([*PEER, "pocketsphinx", "segment", "-", *files], one_core=True)
        show(f"  segment {seconds:.0f} s, whole command, one core", f"{ours:.2f} s")
        show("  pocketsphinx allphone", f"{peer.seconds:.1f} s, {peer.seconds / ours:.1f}× as long")
        if split is bench.timit:
            show("  its phone error rate", f"{peer_error_rate(bench, peer.output):.1%}")


def peer_error_rate(bench: Bench, output: str) -> float:
    fold, test = load_label_map("timit39"), bench.timit.test
    files = groupby(csv.DictReader(output.splitlines()), lambda row: row["file"])
    parts = []
    for recording, (_, rows) in zip(test.recordings, files, strict=True):
        found = ["sil" if x["label"][0] == "+" else fold.get(x["label"], x["label"]) for x in rows]
        reference = [each.label for each in read_annotation(recording, test.options).intervals]
        parts.append(metrics.edits(reference, found, "sil"))
    return metrics.Edits.total(parts).rate


def tracking(bench: Bench) -> None:
    test = bench.russian.test
    model = phonclass.load(bench.model(bench.russian, "--lookahead", 30))
    right, sure = {0: [], 30: [], 100: []}, {0: [], 30: [], 100: []}
    for each in test.recordings:
        steps = model.quantize(*phonclass.read_audio(each.path))
        intervals = read_annotation(each, test.options).intervals
        spans = steps.grid.spans(intervals, len(steps.symbols))
        for lag in right:
            rows = model.track(steps, lag=lag / 1000)
            for interval, (start, end) in zip(intervals, spans, strict=True):
                part = rows.posteriors[start:end]
                right[lag] += [*(part.argmax(axis=1) == rows.phones.index(interval.label))]
                sure[lag] += [*part.max(axis=1)]
    for lag in right:
        error = metrics.calibration_error(metrics.reliability(right[lag], sure[lag]))
        steps_right = f"{np.mean(right[lag]):.2%} of steps right, calibration error {error:.3f}"
        show(f"Russian, --lookahead 30, --lag {lag}", steps_right)

    samples, rate = phonclass.read_audio(test.files[0])
    stream, delays = model.stream(rate), []
    for end in range(16, 2 * rate, 16):
        delays += [*(end / rate - stream.push(samples[end - 16 : end]).times)]
    show("  the longest delay of a row, fed 1 ms at a time", f"{1000 * max(delays):.1f} ms")


def auditing(bench: Bench) -> None:
    rng, part = np.random.default_rng(0), bench.russian.train
    recordings, folder = part.recordings[:200], bench.work / "changed-labels"
    annotations = [read_annotation(each, part.options) for each in recordings]
    phones = sorted({x.label for each in annotations for x in each.intervals})
    total = sum(len(each.intervals) for each in annotations)
    chosen = iter(rng.permutation(total) < total // 20)
    changed = set()
    folder.mkdir(exist_ok=True)
    for recording, (intervals, _, duration, *_) in zip(recordings, annotations, strict=True):
        for index, each in enumerate(intervals):
            if next(chosen):
                other = rng.choice([phone for phone in phones if phone != each.label])
                intervals[index] = each._replace(label=str(other))
                changed.add((str(recording.path), round(each.start, 3)))
        text = format_intervals("textgrid", intervals, name="", duration=duration, tier="phones")
        (folder / f"{recording.path.stem}.TextGrid").write_text(text)
    audit = run([*PHONCLASS, "audit", *part.files[:200], "--labels", folder, "--top", len(changed)])
    top = {
        (x["file"], round(float(x["start"]), 3)) for x in csv.DictReader(audit.output.splitlines())
    }
    found = f"{len(top & changed) / len(changed):.1%} of {len(changed)}, in {audit.seconds:.0f} s"
    show("audit: changed labels in its top 5%", found)


def long_files(bench: Bench) -> None:
    model, part = bench.model(bench.russian), bench.russian.train
    recordings = part.recordings
    for hours in (0.1, 1, 10):
        path, phones = bench.work / "long.wav", []
        with soundfile.SoundFile(path, "w", 16_000, 1, "PCM_16") as file:
            for index in range(10**6):
                if file.frames >= hours * 3600 * 16_000:
                    break
                recording = recordings[index % len(recordings)]
                file.write(phonclass.read_audio(recording.path).samples)
                phones += [each.label for each in read_annotation(recording).intervals]
        path.with_suffix(".txt").write_text(" ".join(phones))
        for command in ("track", "segment", "align") if hours <= 1 else ("track",):
            done = run([*PHONCLASS, command, model, path], keep_output=False)
            show(
                f"{command}, {hours} h in one file",
                f"{done.seconds:.1f} s, {done.megabytes:.0f} MB",
            )
        path.unlink()


if __name__ == "__main__":
    sections = {"segment": segmenting, "track": tracking, "audit": auditing, "long": long_files}
    Bench(Bench.parser(__doc__, list(sections))).run(sections)
