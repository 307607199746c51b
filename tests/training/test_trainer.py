import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import phonclass
from phonclass import PhonclassError, PhonclassWarning, read_audio, read_labels
from phonclass.model.decoder import Decoder
from phonclass.training.tuning import relative_sharpness
from tests.conftest import CORPORA, PROMPT

ONE = CORPORA / "one" / "train"
CASES = Path(__file__).parents[1] / "cases" / "symbols"
pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


def write_recording(path, samples, intervals, rate=16_000):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path.with_suffix(".wav"), samples, rate)
    path.with_suffix(".txt").write_text("".join(f"{a:f}\t{b:f}\t{x}\n" for a, b, x in intervals))


def train_case(folder, name, **options):
    case = json.loads((CASES / f"{name}.json").read_text())
    for label, sequences in case["train"].items():
        (folder / label).mkdir()
        for number, sequence in enumerate(sequences):
            (folder / label / f"{number}.sym").write_text(" ".join(map(str, sequence)))
            (folder / label / f"{number}.lab").write_text(f"0.0 {len(sequence)}.0 {label}")
    given = {"states": case.get("n_states"), "iterations": case.get("n_iter", 50)}
    return case, phonclass.train(folder, levels=case["n_symbols"], **given, **options)


@pytest.mark.parametrize("engine", ["compiled", "hmmlearn"])
@pytest.mark.parametrize("topology", ["ergodic", "left-to-right"])
@pytest.mark.parametrize("name", ["long_stream", "one_frame", "short_segments", "unseen_symbol"])
def test_awkward_symbols_give_a_valid_model(tmp_path, name, topology, engine):
    case, model = train_case(tmp_path, name, topology=topology, engine=engine)
    for hmm in model.bank.hmms:
        assert_allclose([hmm.transition.sum(axis=1), hmm.emission.sum(axis=1)], 1)
        assert hmm.emission.min() > 0
    symbols = case["test"] * case.get("repeat_test", 1)
    posteriors = model.track(symbols, mode="fixed").posteriors
    assert_allclose(posteriors.sum(axis=1), 1)
    assert posteriors[-1].argmax() == 0 and model.classify(symbols)[0].label == "a"


def test_the_iteration_cap_is_not_called_convergence(tmp_path):
    (phone,) = train_case(tmp_path, "iteration_cap")[1].record.phones
    assert (phone.iterations, phone.converged) == (1, False)


def test_the_papers_models_are_positive_and_start_uniform_before_the_first_step(one_model):
    assert [len(hmm.start) for hmm in one_model.bank.hmms] == [12, 17]
    for hmm in one_model.bank.hmms:
        assert min(hmm.transition.min(), hmm.emission.min()) > 0
        assert_allclose(hmm.start, np.full(len(hmm.start), 1 / len(hmm.start)) @ hmm.transition)


def test_both_engines_give_one_model():
    options = {"quantizer": "waveform", "only": "ah,n", "states": 4, "restarts": 2, "iterations": 9}
    ours, theirs = (phonclass.train(ONE, engine=x, **options) for x in ("compiled", "hmmlearn"))
    for phone in ours.phones:
        for table, expected in zip(ours.bank[phone], theirs.bank[phone], strict=True):
            assert_allclose(table, expected, atol=1e-8)


@pytest.mark.parametrize("quantizer", ["waveform", "spectral"])
def test_a_seed_gives_the_same_file_with_any_number_of_jobs(tmp_path, quantizer):
    def saved(**options):
        phonclass.train(ONE, quantizer=quantizer, states=3, **options).save(tmp_path / "a.model")
        return (tmp_path / "a.model").read_bytes()

    assert saved(jobs=1) == saved(jobs=2) != saved(seed=1)


def test_supervised_training_is_counting_over_equal_parts():
    model = phonclass.train(ONE, quantizer="waveform", only="n", states=2, method="supervised")
    counts = np.full((2, 16), 0.03)
    for path in ONE.glob("*.flac"):
        start, end, _ = read_labels(path.with_suffix(".TextGrid"))[-1]
        symbols = model.quantize(*read_audio(path)).symbols[round(2e3 * start) : round(2e3 * end)]
        np.add.at(counts, ((np.arange(len(symbols)) >= len(symbols) // 2).astype(int), symbols), 1)
    assert_allclose(model.bank["n"].emission, counts / counts.sum(axis=1, keepdims=True))


def test_one_recording_with_odd_intervals_trains_and_names_the_scarce(tmp_path):
    samples, intervals = np.zeros(16_000), [(0.2, 0.204, "blip"), (0.3, 0.9, "zeros")]
    for path in sorted(ONE.glob("*.flac")):
        offset = len(samples) / 16_000
        intervals += [
            (a + offset, b + offset, x) for a, b, x in read_labels(path.with_suffix(".TextGrid"))
        ]
        samples = np.append(samples, read_audio(path).samples)
    write_recording(tmp_path / "long", samples, intervals)
    with pytest.warns(PhonclassWarning, match=r"Too little data.*: blip \(1\), zeros \(1\)\."):
        model = phonclass.train(tmp_path)
    assert model.phones == ("", "ah", "blip", "n", "w", "zeros")
    assert model.record.held_out_by == "stretch" and model.record.accuracy > 0.7


def test_nothing_but_digital_silence_still_gives_finite_posteriors(tmp_path):
    write_recording(tmp_path / "a", np.zeros(8000), [(0, 0.2, "a"), (0.2, 0.5, "b")], 8000)
    model = phonclass.train(tmp_path)
    assert model.record.accuracy is None and model.quantizer.band < 4000
    assert np.isfinite(model.track(*read_audio(PROMPT)).posteriors).all()


def test_speech_far_from_any_label_is_not_background(tmp_path):
    write_recording(tmp_path / "a", np.tile(read_audio(PROMPT).samples, 20), [(0, 1, "a")])
    background, _ = phonclass.train(tmp_path, quantizer="waveform", states=1).record.phones
    assert background.steps == 1.5 * 2000


@pytest.mark.parametrize(
    ("options", "phones"),
    [
        ({}, ("", "ah", "n", "w")),
        ({"background": False}, ("ah", "n", "w")),
        ({"only": ["n"]}, ("n",)),
        ({"label_map": {"w": None, "n": "m"}}, ("", "ah", "m")),
    ],
)
def test_which_classes_are_learned(options, phones):
    assert phonclass.train(ONE, quantizer="waveform", states=1, **options).phones == phones


def test_every_bad_file_is_named_before_training_or_skipped(tmp_path):
    corpus = shutil.copytree(ONE, tmp_path / "corpus")
    first, second, *_ = sorted(corpus.glob("*.flac"))
    first.write_bytes(b"")
    second.with_suffix(".TextGrid").write_text("nonsense")
    stages = set()
    with pytest.raises(PhonclassError, match=f"(?s){first.stem}.*{second.stem}.*--skip-bad"):
        phonclass.train(corpus, progress=lambda stage, share: stages.add(stage))
    assert stages == {"Checking labels"}
    with pytest.warns(PhonclassWarning, match="Skipped 2 bad"):
        model = phonclass.train(corpus, quantizer="waveform", states=1, skip_bad=True)
    assert model.record.recordings == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quantizer": "fourier"}, "no quantizer"),
        ({"states": 10**6}, "1 to 256 states"),
        ({"states": {"zz": 3}}, "'zz'"),
        ({"lookahead": 30}, "look-ahead"),
        ({"levels": 8}, "levels is for"),
        ({"quantizer": "waveform", "levels": 10**9}, "symbols"),
        ({"smoothing": 0}, "smoothing"),
        ({"only": "zz"}, "No labelled interval"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(PhonclassError, match=cause):
        phonclass.train(ONE, **options)


def write_symbols(path, pairs, first=0.0):
    """Intervals of two steps, a and b in turn, from `first` seconds on."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = (f"{first + (step + 0.5) / 100:.6f},{step // 2 % 2}\n" for step in range(4 * pairs))
    path.with_suffix(".csv").write_text("time,symbol\n" + "".join(rows))
    labels = (
        f"{first + x / 50:f} {first + (x + 1) / 50:f} {'ab'[x % 2]}\n" for x in range(2 * pairs)
    )
    path.with_suffix(".lab").write_text("".join(labels))


@pytest.mark.parametrize("seed", range(3))
def test_one_speaker_with_most_of_the_data_is_not_held_out_whole(tmp_path, seed):
    for speaker, pairs in (("a", 500), ("b", 3), ("c", 3)):
        write_symbols(tmp_path / "corpus" / speaker / "x", pairs)
    model = phonclass.train(tmp_path / "corpus", states=np.int64(1), seed=np.int64(seed))
    model.save(tmp_path / "a.model")
    record = phonclass.load(tmp_path / "a.model").record
    assert (record.held_out_by, record.held_out) == ("stretch", 1012)


def test_symbols_that_start_late_have_no_background_before_them(tmp_path):
    write_symbols(tmp_path / "x", 10, first=100)
    assert phonclass.train(tmp_path, states=1).phones == ("a", "b")


@pytest.mark.parametrize(("speakers", "unit"), [("a", ""), ("abc", "speaker")])
def test_class_folders_are_held_out_by_the_folder_above_or_not_at_all(tmp_path, speakers, unit):
    for speaker in speakers:
        for symbol, label in enumerate("xyz"):
            (folder := tmp_path / speaker / label).mkdir(parents=True)
            (folder / "clip.sym").write_text(f"{symbol} " * 20)
    record = phonclass.train(tmp_path, states=1).record
    assert (record.held_out_by, record.accuracy) == (unit, 1 if unit else None)


def test_speech_that_nobody_labelled_is_neither_tuned_on_nor_scored(tmp_path):
    chatter = np.tile(read_audio(PROMPT).samples, 3)
    samples, intervals = np.zeros(0), []
    for path in sorted(ONE.glob("*.flac")):
        offset, labels = len(samples) / 16_000, read_labels(path.with_suffix(".TextGrid"))
        intervals += [(start + offset, end + offset, label) for start, end, label in labels]
        samples = np.concatenate([samples, read_audio(path).samples, chatter])
    write_recording(tmp_path / "long", samples, intervals)
    model = phonclass.train(tmp_path, background=False)
    assert model.decoder.calibration.segment.penalty > -10
    scores = phonclass.evaluate(model, tmp_path)
    assert scores.phone_error_rate < 0.2 and scores.boundaries.within_ms[20] > 0.8


@pytest.mark.parametrize("power", [0.8, 1, 1.5])
def test_a_sharper_bank_is_known_by_its_power_and_gets_the_same_answers(prompts_model, power):
    decoder, steps = prompts_model.decoder, prompts_model.quantize(*read_audio(PROMPT))
    rng = np.random.default_rng(0)
    base = rng.dirichlet(np.ones(decoder.bank.n_symbols) / 2) + 1e-9

    def with_power(power):
        """Each state emits by the same law, shifted, so that one factor normalizes them all."""
        law = base**power / (base**power).sum()
        hmms = [
            hmm._replace(emission=np.array([np.roll(law, 3 * number + k) for k in range(3)]))
            for number, hmm in enumerate(decoder.bank.hmms)
        ]
        return replace(decoder.bank, hmms=tuple(hmms))

    plain, sharp = with_power(1), with_power(power)
    assert relative_sharpness(sharp, [plain, plain]) == pytest.approx(power, rel=0.05)
    usual = decoder.calibration._replace(vaguest=None)
    adjusted = usual.for_sharper_bank(power)
    expected, found = (
        replace(prompts_model, decoder=Decoder(*parts, decoder.pause)).track(steps).posteriors
        for parts in ((plain, usual), (sharp, adjusted))
    )
    assert_allclose(found, expected, atol=1e-9)
