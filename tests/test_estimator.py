import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

from phonclass import PhonclassError, PhoneClassifier, read_audio, read_labels
from tests.conftest import CORPORA

pytestmark = pytest.mark.filterwarnings("ignore::phonclass.PhonclassWarning")
CLIPS, LABELS = zip(
    *(
        (read_audio(path).samples[int(start * 16_000) : int(end * 16_000)], label)
        for path in sorted((CORPORA / "one").rglob("*.flac"))
        for start, end, label in read_labels(path.with_suffix(".TextGrid"))
    ),
    strict=True,
)


def test_cross_val_score():
    assert cross_val_score(PhoneClassifier(16_000), list(CLIPS), list(LABELS), cv=2).mean() > 0.9


def test_grid_search_picks_the_states_that_can_hear_a_waveform():
    estimator = PhoneClassifier(quantizer="waveform")
    search = GridSearchCV(estimator, {"states": [1, 8]}, cv=2).fit(list(CLIPS), list(LABELS))
    assert search.best_params_ == {"states": 8}
    assert clone(search.best_estimator_).get_params() == estimator.get_params() | {"states": 8}


def test_columns_follow_the_classes_and_survive_pickling():
    numbers = [{"w": 2, "ah": 10, "n": 1}[label] for label in LABELS]
    fitted = PhoneClassifier().fit(CLIPS, numbers)
    assert fitted.score(CLIPS, numbers) > 0.95 and fitted.classes_.tolist() == [1, 2, 10]
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).predict_proba(CLIPS), fitted.predict_proba(CLIPS)
    )


def test_misuse_is_named():
    with pytest.raises(NotFittedError):
        PhoneClassifier().predict(CLIPS)
    with pytest.raises(PhonclassError, match="label"):
        PhoneClassifier().fit(CLIPS, LABELS[1:])
