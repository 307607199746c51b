import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import phonclass
from phonclass import Bank, Interval, PhonclassError, PhonclassWarning, PhoneHMM, WaveformQuantizer
from phonclass.evaluation.scores import Confusion, Evaluation, PhoneScore
from phonclass.plotting import (
    Sound,
    check_figure_path,
    plot,
    plot_evaluation,
    reducing,
    save_figure,
)
from phonclass.quantizers.identity import IdentityQuantizer
from phonclass.training.metrics import Bin

ONE = Path(__file__).parents[2] / "corpora" / "one"
ODD = ["$x^$", "_hidden", "a\\b", "t͡ʃ", "ɛ̃", "two\nlines"]


class Framed(WaveformQuantizer):
    """Is drawn as a spectral quantizer is, and needs no training."""

    learned, default_mode = True, "switching"


@pytest.fixture(scope="module")
def model():
    return phonclass.train(ONE / "train", quantizer="waveform", only="ah,n", jobs=1)


@pytest.fixture(scope="module")
def audio():
    return phonclass.read_audio(ONE / "test" / "digits-1_1.flac")


def variant(model, phones, quantizer=None):
    """Phone `i` nearly always emits symbol `i`."""
    quantizer = quantizer or IdentityQuantizer(len(phones), 0.005, 0.01)
    one, size = np.ones((1, 1)), quantizer.n_symbols
    emissions = 0.9 * np.eye(size) + 0.1 / size
    hmms = {p: PhoneHMM(one[0], one, emissions[[i]], one[0] / 9) for i, p in enumerate(phones)}
    return replace(model, quantizer=quantizer, decoder=replace(model.decoder, bank=Bank.of(hmms)))


def rows(figure):
    return {axes.get_ylabel(): axes for axes in figure.axes}


def texts(artists):
    return [each.get_text() for each in artists]


def test_a_waveform_model_shows_its_symbols_posteriors_and_labels(model, audio):
    labels = phonclass.read_labels(ONE / "test" / "digits-1_1.TextGrid", tier="phones")
    drawn = rows(plot(model, *audio, intervals=labels))
    assert list(drawn) == ["amplitude", "symbol", "posterior", "labels"]
    assert {axes.get_xlim() for axes in drawn.values()} == {(0, len(audio[0]) / audio[1])}
    assert np.array_equal(drawn["symbol"].lines[0].get_ydata(), model.quantize(*audio).symbols)
    tracked = model.track(*audio)
    for line, expected in zip(drawn["posterior"].lines, tracked.posteriors.T, strict=True):
        assert np.allclose(line.get_xydata().T, [tracked.times, expected])
    assert texts(drawn["posterior"].get_legend().get_texts()) == ["ah", "n"]
    assert texts(drawn["labels"].texts) == ["w", "ah", "n"]


def test_segments_come_with_their_confidence(model, audio):
    drawn = rows(plot(model, *audio, segments=True))
    found = model.segment(*audio)
    bars = [(bar.get_x(), bar.get_height()) for bar in drawn["confidence"].patches]
    assert np.allclose(bars, [(each.start, each.posterior) for each in found])
    assert texts(drawn["segments"].texts)[-2:] == [each.label for each in found[-2:]]


@pytest.mark.parametrize("mode", ["fixed", "floor", "switching"])
def test_only_the_switching_mode_hears_what_comes_before_the_stretch(model, mode):
    coins, symbols = variant(model, ["a", "b"]), np.repeat([0, 1], 50)
    axes = rows(plot(coins, symbols, start=0.5, end=0.8, mode=mode))["posterior"]
    if mode == "switching":
        expected = coins.track(symbols, mode=mode).posteriors[50:80]
    else:
        expected = coins.track(symbols[50:80], mode=mode).posteriors
    assert axes.get_xlim() == (0.5, 0.8)
    assert np.allclose(axes.lines[0].get_xydata().T, [np.arange(50.5, 80) / 100, expected[:, 0]])


def test_long_posteriors_are_averaged_across_blocks(model, monkeypatch):
    monkeypatch.setattr(reducing, "_BLOCK_CELLS", 2 * 37)
    coins, symbols = variant(model, ["a", "b"]), np.random.default_rng(0).integers(2, size=11_000)
    axes = rows(plot(coins, symbols, start=5, end=105, lag=0.05))["posterior"]
    expected = coins.track(symbols, lag=0.05).posteriors[500:10_500, 0].reshape(-1, 5).mean(axis=1)
    assert np.allclose(axes.lines[0].get_ydata(), expected)


def test_of_many_phones_the_leading_ones_get_curves(model):
    many = variant(model, [f"p{i}" for i in range(20)])
    figure = plot(many, np.repeat([3, 5, 8, 11, 17, 19], 50), mode="switching")
    legend = rows(figure)["posterior"].get_legend()
    assert texts(legend.get_texts()) == ["p3", "p5", "p8", "p11", "p17", "p19"]
    assert legend.get_title().get_text() == "top 6 of 20"


def test_a_spectral_model_shows_a_spectrogram_and_names_every_row(model):
    phones = ["", *(f"p{i}" for i in range(59))]
    framed = variant(model, phones, Framed(subsample=100, levels=60))
    tone = np.sin(2 * np.pi * 3000 * np.arange(8000) / 16_000) * (np.arange(8000) >= 4000)
    drawn = rows(plot(framed, tone, 16_000))
    assert list(drawn) == ["frequency (kHz)", "phone"]
    (image,) = drawn["frequency (kHz)"].images
    decibels = image.get_array()
    assert image.get_extent() == [0, 0.5, 0, 8]
    assert decibels[:, 400].argmax() / (len(decibels) - 1) == pytest.approx(3 / 8)
    assert decibels[:, :240].max() < image.get_clim()[0]
    mesh = drawn["phone"].collections[0].get_array()
    assert np.allclose(mesh.T, framed.track(tone, 16_000).posteriors)
    names = drawn["phone"].get_yticklabels()
    assert texts(names) == ["(background)", *phones[1:]]
    assert np.diff([name.get_window_extent().y0 for name in names]).max() < -10


@pytest.mark.parametrize("quantizer", [WaveformQuantizer(), Framed(subsample=100)])
def test_a_long_recording_is_reduced_and_keeps_its_peaks(model, quantizer):
    long = variant(model, [f"p{i}" for i in range(16)], quantizer)
    samples = np.zeros(10_000 * 600, np.float32)
    samples[1_234_567] = 0.9
    labels = [Interval(i / 10, (i + 1) / 10, "x") for i in range(4000)] + [(400, 600, "wide")]
    plot(long, samples[:9999], 10_000)
    tracemalloc.start()
    drawn = rows(plot(long, samples, 10_000, intervals=labels))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 70e6  # All the posteriors of the waveform model would take 154 MB.
    assert texts(drawn["labels"].texts) == ["wide"]
    if not quantizer.learned:
        outline = drawn["amplitude"].collections[0].get_paths()[0].vertices
        assert len(outline) < 5000
        assert outline[outline[:, 1].argmax()] == pytest.approx([123.46, 0.9], abs=0.2)
    else:
        assert drawn["frequency (kHz)"].images[0].get_array().shape[1] == reducing.COLUMNS


@pytest.mark.parametrize("quantizer", [WaveformQuantizer(), Framed(subsample=100)])
def test_audio_in_blocks_is_drawn_as_if_it_were_whole(model, audio, quantizer):
    def pixels(*source, **more):
        canvas = FigureCanvasAgg(plot(own, *source, start=0.1, end=0.6, **more))
        return canvas.print_to_buffer()[0]

    own, cuts = variant(model, list("abc"), quantizer), [0, 1, 1700, 1750, 1750, 5000, 9599]
    sound = Sound(iter(np.split(audio.samples, cuts)), audio.rate)
    assert pixels(own.quantize(*audio), sound=sound) == pixels(*audio)
    again = Sound(np.split(audio.samples, cuts), audio.rate)
    assert pixels(again, lag=0.02) == pixels(own.quantize(*audio), sound=again, lag=0.02)
    assert pixels(again) == pixels(*audio)
    with pytest.raises(PhonclassError, match="only once"):
        pixels(sound)


def test_the_symbols_of_a_long_sound_are_never_all_held(model):
    own, noise = variant(model, ["a", "b"], WaveformQuantizer()), np.random.default_rng(0)
    block = noise.standard_normal(100_000, np.float32)
    plot(own, Sound([block], 10_000))
    tracemalloc.start()
    plot(own, Sound([block] * 400, 10_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6  # There are 8 million symbols.


def drawn_text(figure, path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_figure(figure, path)
    return path.read_text(encoding="utf-8")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("quantizer", [WaveformQuantizer(), Framed()])
def test_users_text_stays_text(model, audio, tmp_path, quantizer):
    labels = [Interval(i / 10, (i + 1) / 10, label) for i, label in enumerate(ODD)]
    figure = plot(variant(model, ODD, quantizer), *audio, intervals=labels, title="$5 \\or $6\n_b")
    svg = drawn_text(figure, tmp_path / "odd.svg")
    for label in ODD:
        assert svg.count(">" + label.replace("\n", " ") + "<") == 2
    assert ">$5 \\or $6<" in svg
    assert ">_b<" in svg


def test_missing_glyphs_get_one_warning(model, audio, tmp_path):
    with pytest.warns(PhonclassWarning, match="font lacks") as caught:
        save_figure(plot(model, *audio, title="\U000f0001\U000f0002"), tmp_path / "boxes.png")
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": 0.3, "end": 0.2}, "nothing to plot"),
        ({"start": 9}, "nothing to plot"),
        ({"end": -1}, "nothing to plot"),
        ({"start": np.nan}, "nothing to plot"),
        ({"intervals": [(0,)]}, "Intervals must be"),
        ({"intervals": [(0, np.inf, "a")]}, "An interval is"),
        ({"flor": 0.1}, "no option 'flor'"),
        ({"mode": "best"}, "best"),
    ],
)
def test_bad_arguments_are_refused(model, audio, options, message):
    with pytest.raises(PhonclassError, match=message):
        plot(model, *audio, **options)


def test_the_evaluation_shows_its_counts_and_bins(tmp_path):
    phones = [PhoneScore("$x^$", 10, 1, 0.7), PhoneScore("b", 0, 0, None), PhoneScore("c", 5, 1, 1)]
    wrong = [Confusion("$x^$", "b", 2), Confusion("$x^$", "c", 1)]
    bins = [Bin(5, 0.5, 0.4), Bin(10, 0.9, 1.0)]
    scores = Evaluation(15, 0.8, (0.5, 0.9), 1, 0.1, bins, phones, wrong, {}, None, None)
    figure = plot_evaluation(scores)
    matrix, diagram, histogram = figure.axes
    assert np.allclose(matrix.images[0].get_array().data, [[0.7, 0.2, 0.1], [0, 0, 0], [0, 0, 1]])
    cells = {each.get_position(): each.get_text() for each in matrix.texts}
    assert cells == {(0, 0): "7", (1, 0): "2", (2, 0): "1", (2, 2): "5"}
    assert diagram.lines[-1].get_xydata().tolist() == [[0.5, 0.4], [0.9, 1.0]]
    assert [bar.get_height() for bar in histogram.patches] == [5, 10]
    assert drawn_text(figure, tmp_path / "scores.svg").count(">$x^$<") == 2
    with pytest.raises(PhonclassError, match="evaluate"):
        plot_evaluation(scores.to_dict())


@pytest.mark.parametrize(
    ("suffix", "magic"),
    [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF"), ("jpg", b"\xff\xd8")],
)
def test_the_suffix_picks_the_format(model, audio, tmp_path, suffix, magic):
    save_figure(plot(model, model.quantize(*audio)), tmp_path / f"figure.{suffix}")
    assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(magic)


def test_a_bad_path_is_refused(tmp_path):
    (tmp_path / "folder.png").mkdir()
    for name, message in [("a.gif", "must end in"), ("a", "must end in"), ("folder.png", "folder")]:
        with pytest.raises(PhonclassError, match=message):
            check_figure_path(tmp_path / name)


def test_a_failed_save_leaves_the_earlier_file(model, audio, tmp_path):
    figure, path = plot(model, *audio), tmp_path / "kept.svg"
    figure.text(0, 0, "$x^$")
    path.write_text("earlier")
    with pytest.raises(ValueError, match="x"):
        save_figure(figure, path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]


def test_plotting_needs_no_pyplot_and_changes_no_settings(model, tmp_path):
    model.save(tmp_path / "one.model")
    script = """
import sys, matplotlib, phonclass
before = dict(dict.items(matplotlib.rcParams))
from phonclass.plotting import plot, save_figure
save_figure(plot(phonclass.load(sys.argv[1]), [0.1, -0.1] * 999, 16000), sys.argv[1] + ".png")
assert before == dict(dict.items(matplotlib.rcParams))
assert not {"matplotlib.pyplot", "librosa", "hmmlearn", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "one.model"], check=True)
