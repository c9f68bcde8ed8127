"""A trained model as a version keeps it."""

from dataclasses import asdict
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from predictor.clinical import archive
from predictor.clinical.cases import Bools, Cases
from predictor.learning.answers import Performance
from predictor.learning.knn.classifier import Classifier
from predictor.learning.validation.missing_findings import FoldModels

FORMAT = 1
PATTERNS_KEPT = 4096


class StoredModel:
    def __init__(self, classifier: Classifier, rehearsal: FoldModels) -> None:
        self.classifier = classifier
        self._rehearsal = rehearsal
        self._performance = lru_cache(PATTERNS_KEPT)(lambda key: rehearsal.without(np.frombuffer(key, bool)))

    def performance(self, missing: Bools) -> Performance | None:
        """How well the model does for patients without those findings; None if nothing is missing."""
        return self._performance(missing.tobytes()) if missing.any() else None

    def to_bytes(self) -> bytes:
        rehearsal = self._rehearsal
        arrays: archive.Arrays = {
            "classifier": packed(self.classifier),
            "rehearsed": np.frombuffer(rehearsal.cases.to_bytes(), np.uint8),
            "folds": rehearsal.folds,
            **{f"fold_{fold}": packed(classifier) for fold, classifier in enumerate(rehearsal.classifiers)},
        }
        return archive.pack(FORMAT, {"performance": asdict(rehearsal.complete)}, arrays)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, arrays = archive.unpack(stored, FORMAT)
        if "performance" not in header:
            raise archive.Unreadable("Its stored copy is not a model.")
        rehearsal = FoldModels(
            Cases.from_bytes(arrays["rehearsed"].tobytes()),
            arrays["folds"],
            tuple(unpacked(arrays[f"fold_{fold}"]) for fold in range(arrays["folds"].max() + 1)),
            Performance(**header["performance"]),
        )
        return cls(unpacked(arrays["classifier"]), rehearsal)


def packed(classifier: Classifier) -> NDArray[np.uint8]:
    """A classifier with its cases, as one member of an archive."""
    header, arrays = classifier.state()
    cases = np.frombuffer(classifier.cases.to_bytes(), np.uint8)
    return np.frombuffer(archive.pack(FORMAT, header, {**arrays, "cases": cases}), np.uint8)


def unpacked(member: NDArray[np.uint8]) -> Classifier:
    header, arrays = archive.unpack(member.tobytes(), FORMAT)
    return Classifier.from_state(Cases.from_bytes(arrays.pop("cases").tobytes()), header, arrays)
