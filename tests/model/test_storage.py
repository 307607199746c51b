import io
import json
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import phonclass
from phonclass import PhonclassError, read_audio
from phonclass.cli.reports import model_report
from phonclass.model import storage, upgrades
from phonclass.model.inspection import describe_model
from tests.conftest import CORPORA, needs_encoder

FIXTURES = Path(__file__).parents[1] / "fixtures"
CLIP = CORPORA / "one" / "test" / "conf-onlyone_1.flac"
pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


def members(path):
    with zipfile.ZipFile(path) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def write(path, contents):
    with zipfile.ZipFile(path, "w") as zipped:
        for name, data in contents.items():
            zipped.writestr(name, data)
    return path


def use(path):
    model, audio = phonclass.load(path), read_audio(CLIP)
    results = model.classify(*audio).posteriors, model.track(*audio).posteriors
    segments = model.segment(*audio) + model.align(*audio, "ah n")
    assert all(np.isfinite(x).all() for x in (*results, [each.posterior for each in segments]))
    model_report(model, describe_model(model))


@pytest.mark.parametrize(
    "name", ["waveform", "spectral", "symbols", pytest.param("pretrained", marks=needs_encoder)]
)
def test_models_of_format_1_still_give_their_answers(name):
    model, audio = phonclass.load(FIXTURES / f"{name}-1.model"), read_audio(CLIP)
    expected = json.loads((FIXTURES / f"{name}-1.json").read_text())
    labels = phonclass.read_labels(CLIP.with_suffix(".TextGrid"))
    steps = phonclass.WaveformQuantizer().quantize(*audio) if name == "symbols" else None
    steps = steps or model.quantize(*audio)
    # An encoder runs in half precision on some processors.
    assert np.mean(steps.symbols[:50] == expected["symbols"]) > (0.95, 0.7)[name == "pretrained"]
    posteriors = model.classify(steps, intervals=labels).posteriors
    assert_allclose(posteriors, expected["posteriors"], atol=0.01)
    # The string lacks the [w], which `align` would leave as other sound.
    path, spoken = model.decoder.force(steps, ["ah", "n"])
    starts = [model.decoder.intervals(steps, path)[at].start for at in spoken]
    assert_allclose(starts, expected["starts"], atol=0.002)


def test_a_model_of_format_2_still_aligns_with_its_gaussians():
    model = phonclass.load(FIXTURES / "spectral-2.model")
    expected = json.loads((FIXTURES / "spectral-2.json").read_text())
    assert_allclose(
        [x[:2] for x in model.align(*read_audio(CLIP), "w ah n")], expected["times"], atol=0.002
    )
    assert model.aligner.weight == 1


def test_a_model_of_format_3_still_gives_its_answers():
    model, audio = phonclass.load(FIXTURES / "spectral-3.model"), read_audio(CLIP)
    expected = json.loads((FIXTURES / "spectral-3.json").read_text())
    labels = phonclass.read_labels(CLIP.with_suffix(".TextGrid"))
    assert np.mean(model.quantize(*audio).symbols == expected["symbols"]) > 0.95
    assert_allclose(model.classify(*audio, labels).posteriors, expected["posteriors"], atol=0.01)
    assert_allclose([x.posterior for x in model.segment(*audio)], expected["segments"], atol=0.02)


def test_upgrade_steps_run_from_the_files_version_before_it_is_checked(tmp_path, monkeypatch):
    contents = members(FIXTURES / "waveform-1.model")
    header = json.loads(contents["model.json"])
    header["old name"] = header.pop("phones")
    old = write(tmp_path / "old.model", contents | {"model.json": json.dumps(header)})
    steps = [*upgrades.STEPS, lambda header, arrays: header.update(phones=header.pop("old name"))]
    monkeypatch.setattr(upgrades, "STEPS", steps)
    phonclass.load(old).save(new := tmp_path / "new.model")
    assert json.loads(members(new)["model.json"])["version"] == len(steps) + 1
    assert phonclass.load(new).phones == tuple(header["old name"])


@pytest.mark.parametrize("quantizer", ["waveform", "spectral"])
def test_a_saved_model_is_whole_and_holds_no_path(tmp_path, quantizer):
    model, audio = phonclass.train(CORPORA / "one" / "train", quantizer=quantizer), read_audio(CLIP)
    model.save(path := tmp_path / "a.model")
    loaded = phonclass.load(path)
    assert_array_equal(loaded.track(*audio).posteriors, model.track(*audio).posteriors)
    assert loaded.segment(*audio) == model.segment(*audio)
    assert (loaded.record, loaded.decoder.calibration) == (model.record, model.decoder.calibration)
    assert b"corpora" not in path.read_bytes()
    assert np.load(path, allow_pickle=False)["bank/priors"].sum() == pytest.approx(1)


def test_foreign_damaged_newer_and_huge_files_are_told_apart(tmp_path, monkeypatch):
    good = FIXTURES / "waveform-1.model"
    contents, path = members(good), tmp_path / "bad.model"
    newer = json.dumps(json.loads(contents["model.json"]) | {"version": 99})
    pickled, boastful = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(boastful, header)
    for make, cause in [
        (lambda: None, "cannot be read"),
        (lambda: path.write_bytes(CLIP.read_bytes()), "not a phonclass model"),
        (lambda: write(path, {"a.txt": "a"}), "not a phonclass model"),
        (lambda: path.write_bytes(good.read_bytes()[:-99]), "damaged"),
        (lambda: write(path, contents | {"bank/priors.npy": pickled.getvalue()}), "damaged"),
        (lambda: write(path, contents | {"bank/priors.npy": boastful.getvalue()}), "damaged"),
        (lambda: write(path, contents | {"model.json": newer}), "newer phonclass"),
        (lambda: monkeypatch.setattr(storage, "MAX_UNPACKED_BYTES", 999), "past the limit"),
    ]:
        make()
        with pytest.raises(PhonclassError, match=f"bad.model: .*{cause}"):
            phonclass.load(path)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("name", ["waveform-1", "spectral-1", "spectral-3"])
@settings(derandomize=True, max_examples=170, deadline=None)
@given(data=st.data())
def test_a_mutated_model_works_or_is_refused(name, data, tmp_path_factory):
    source, path = FIXTURES / f"{name}.model", tmp_path_factory.getbasetemp() / "mutated.model"
    contents, kind = members(source), data.draw(st.sampled_from(["bytes", "json", "json", "array"]))
    if kind == "json":
        header = json.loads(contents["model.json"])
        parent, key = data.draw(st.sampled_from(list(places(header))))
        parent[key] = data.draw(
            st.sampled_from([None, "", "x", [], {}, 0, -1, 0.5, 9, 1e300, True])
        )
        contents["model.json"] = json.dumps(header)
    elif kind == "array":
        member = data.draw(st.sampled_from(sorted(set(contents) - {"model.json"})))
        array, changed = np.load(io.BytesIO(contents[member])), io.BytesIO()
        choices = [
            array[:-1],
            array.T,
            array[None],
            array[::-1],
            -array,
            0 * array,
            1e30 * array.astype(float),
        ]
        np.save(changed, choices[data.draw(st.integers(0, len(choices) - 1))])
        contents[member] = changed.getvalue()
    write(path, contents)
    if kind == "bytes":
        raw = bytearray(path.read_bytes())
        raw[data.draw(st.integers(-1500, 1500))] = data.draw(st.integers(0, 255))
        path.write_bytes(raw)
    with suppress(PhonclassError):
        use(path)
