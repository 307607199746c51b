import shutil

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support, top_k_accuracy_score

import phonclass
from phonclass import Interval, PhonclassError, PhonclassWarning, read_audio, read_labels
from phonclass.training import metrics
from tests.conftest import CORPORA

TEST = CORPORA / "prompts" / "test"
pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")


@pytest.fixture(scope="module")
def scores(prompts_model):
    return phonclass.evaluate(prompts_model, TEST)


def test_held_out_prompts_are_recognised_with_honest_confidence(scores, prompts_model):
    assert scores.accuracy > 0.75 and scores.calibration_error < 0.08
    assert scores.phone_error_rate < 0.32
    assert scores.boundaries.within_ms[20] > 0.85 and abs(scores.boundaries.median_offset_ms) < 2
    assert abs(prompts_model.record.accuracy - scores.accuracy) < 0.06


def test_segment_confidence_is_calibrated(prompts_model):
    right, sure = [], []
    for path in TEST.glob("*.flac"):
        segments = prompts_model.segment(*read_audio(path))
        right += [*metrics.middles_right(read_labels(path.with_suffix(".TextGrid")), segments)]
        sure += [each.posterior for each in segments]
    judged = ~np.isnan(right)
    bins = metrics.reliability(np.array(right)[judged], np.array(sure)[judged])
    assert metrics.calibration_error(bins) < 0.08


def test_scores_equal_those_of_scikit_learn_and_scipy(scores, prompts_model):
    results = [
        prompts_model.classify(*read_audio(path), read_labels(path.with_suffix(".TextGrid")))
        for path in TEST.glob("*.flac")
    ]
    references, labels = zip(
        *((x.reference, x.label) for each in results for x in each), strict=True
    )
    precision, recall, _, support = precision_recall_fscore_support(
        references, labels, zero_division=np.nan
    )
    found = np.array([each[1:] for each in scores.phones], float)
    np.testing.assert_allclose(found, np.column_stack([support, precision, recall]))
    posteriors = np.concatenate([each.posteriors for each in results])
    assert scores.top3 == top_k_accuracy_score(
        references, posteriors, k=3, labels=results[0].phones
    )
    wilson = binomtest(np.equal(references, labels).sum(), len(labels)).proportion_ci(
        method="wilson"
    )
    assert scores.accuracy_interval == pytest.approx(tuple(wilson))
    assert (
        sum(each.intervals for each in scores.confusions) == np.not_equal(references, labels).sum()
    )


def test_metrics_on_cases_worked_by_hand():
    bins = metrics.reliability([1, 0, 1, 1], [0.95, 0.95, 0.5, 1.0])
    assert metrics.calibration_error(bins) == pytest.approx((0.5 + (2.9 - 2)) / 4)
    reference, found = (
        ["sil", "sil", "a", "a", "b", "c", "d"],
        ["sil", "", "a", "a", "x", "c", "d", "e"],
    )
    assert metrics.edits(reference, found, "sil") == (6, 1, 1, 0)
    assert metrics.edits(["a", "b"], ["b"], None) == (2, 0, 0, 1)
    intervals = [Interval(at, at + 1, label) for at, label in enumerate(reference[:4])]
    errors = metrics.boundary_errors(intervals, [0.5, 1.5, 2.02, 2.97], "sil")
    assert errors == pytest.approx([0.02, -0.03]) and metrics.within(errors, 0.02) == 0.5


def test_unknown_labels_are_errors_and_training_files_are_warned_of(one_model, tmp_path):
    copied = shutil.copytree(CORPORA / "one" / "train", tmp_path / "renamed")
    with pytest.warns(PhonclassWarning, match="trained on 8 of these 8"):
        scores = phonclass.evaluate(one_model, copied)
    assert scores.unknown == {"w": 8} and scores.accuracy == pytest.approx(2 / 3)


def test_cross_validation_keeps_a_speaker_out_of_their_own_training(tmp_path):
    for speaker in "abc":
        (tmp_path / speaker).mkdir()
        for number in range(3):
            (tmp_path / speaker / f"{number}.sym").write_text(
                f"0 0 0 {'abc'.index(speaker) + 1} " * 2
            )
            (tmp_path / speaker / f"{number}.lab").write_text(f"0.0 3.0 all\n3.0 4.0 {speaker}\n")
    by_speaker, by_file = (
        phonclass.cross_validate(tmp_path, 3, by=by, background=False, states=1)
        for by in (None, "file")
    )
    assert by_speaker.unknown == {"a": 3, "b": 3, "c": 3} and by_speaker.accuracy == 0.5
    assert by_file.accuracy > 0.8
    with pytest.raises(PhonclassError, match="one speaker"):
        phonclass.cross_validate(tmp_path / "a", 2, by="speaker")
