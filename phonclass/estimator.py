"""phonclass as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from phonclass.errors import PhonclassError
from phonclass.io import clean_label
from phonclass.quantizers.base import LabelledAudio
from phonclass.quantizers.samples import checked_rate, checked_samples
from phonclass.runtime.threads import no_progress
from phonclass.settings import Method, QuantizerName, Settings, Topology
from phonclass.timing import Floats, Interval, as_array
from phonclass.training.preparation import prepare_clips
from phonclass.training.trainer import train_prepared


class PhoneClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Classifies clips: `X` is a list of mono sample arrays of any lengths, and `y` their labels.

    `sample_rate` is that of the clips. The other arguments are those of `phonclass.train`.

    Attributes:
        classes_: The labels, sorted, in the order of the columns of `predict_proba`.
        model_: The `phonclass.Model`, which can be saved and used by the commands.
    """

    def __init__(
        self,
        sample_rate: int = 16_000,
        *,
        quantizer: QuantizerName = "spectral",
        states: int | Mapping[str, int] | None = None,
        topology: Topology | None = None,
        method: Method = "baum-welch",
        smoothing: float = Settings.smoothing,
        lookahead: float | None = None,
        encoder: str | None = None,
        seed: int = 0,
        jobs: int | None = None,
    ) -> None:
        self.sample_rate, self.quantizer, self.states = sample_rate, quantizer, states
        self.topology, self.method, self.smoothing = topology, method, smoothing
        self.lookahead, self.encoder, self.seed, self.jobs = lookahead, encoder, seed, jobs

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike) -> Self:
        rate = checked_rate(self.sample_rate)
        samples, labels = [checked_samples(clip) for clip in X], as_array(y, "Labels")
        if not samples or labels.shape != (len(samples),) or not all(map(_phone, labels)):
            raise PhonclassError("Give at least one clip, and for each a label that is not empty.")
        clips = [
            LabelledAudio([clip], rate, [Interval(0, len(clip) / rate, _phone(label))])
            for clip, label in zip(samples, labels, strict=True)
        ]
        if len(set(map(_phone, labels))) < len(set(labels.tolist())):
            raise PhonclassError(
                "Some labels differ only in spaces or in Unicode form. Merge them."
            )
        chosen = self.get_params()
        del chosen["sample_rate"], chosen["jobs"]
        prepared = prepare_clips(clips, Settings(**chosen), self.jobs)
        self.model_ = train_prepared(prepared, self.jobs, no_progress)
        self.classes_: NDArray[Any] = np.unique(labels)
        return self

    def predict_proba(self, X: Sequence[ArrayLike]) -> Floats:
        check_is_fitted(self)
        rows = [self.model_.classify(clip, self.sample_rate).posteriors[0] for clip in X]
        columns = [self.model_.decoder.answers.index(_phone(each)) for each in self.classes_]
        return np.array(rows).reshape(-1, len(columns))[:, columns]

    def predict(self, X: Sequence[ArrayLike]) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[best]
        return labels


def _phone(label: object) -> str:
    return clean_label(str(label))
