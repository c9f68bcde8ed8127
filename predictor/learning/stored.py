"""A trained model as a version keeps it: its classifier, and the small models of its validation folds."""

from functools import lru_cache
from typing import Self

import numpy as np

from predictor.clinical import archive
from predictor.clinical.cases import Bools, Cases
from predictor.learning.answers import Performance
from predictor.learning.knn import storage
from predictor.learning.knn.classifier import Classifier
from predictor.learning.knn.storage import FORMAT
from predictor.learning.recalibration import Calibration
from predictor.learning.validation.missing_findings import FoldModels

PATTERNS_KEPT = 4096


class StoredModel:
    def __init__(self, classifier: Classifier, fold_models: FoldModels) -> None:
        self.classifier = classifier
        self._fold_models = fold_models
        self._without = lru_cache(PATTERNS_KEPT)(lambda key: fold_models.without(np.frombuffer(key, bool)))

    def performance(self, missing: Bools) -> Performance | None:
        """How well it does on its own cases without those findings, before any recalibration.

        None if nothing is missing.
        """
        return self._without(missing.tobytes()) if missing.any() else None

    def recalibrated(self, calibration: Calibration | None) -> Self:
        """The same cases and vote, with this calibration in place of any earlier one."""
        return type(self)(self.classifier.recalibrated(calibration), self._fold_models)

    def to_bytes(self) -> bytes:
        folds, figures = self._fold_models, self._fold_models.complete
        members = {
            "classifier": storage.to_bytes(self.classifier),
            "fold_cases": folds.cases.to_bytes(),
            **{f"fold_{fold}": storage.to_bytes(each) for fold, each in enumerate(folds.classifiers)},
        }
        arrays = {name: np.frombuffer(member, np.uint8) for name, member in members.items()}
        performance = {"accuracy": figures.accuracy, "auc": figures.auc, "brier": figures.brier}
        return archive.pack(FORMAT, {"performance": performance}, {**arrays, "folds": folds.folds})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, arrays = archive.unpack(stored, FORMAT)
        if "performance" not in header:
            raise archive.Unreadable("Its stored copy is not a model.")
        figures, folds = header["performance"], arrays["folds"]
        fold_models = FoldModels(
            Cases.from_bytes(arrays["rehearsed" if header["format"] == 1 else "fold_cases"].tobytes()),
            folds,
            tuple(storage.from_bytes(arrays[f"fold_{fold}"].tobytes()) for fold in range(folds.max() + 1)),
            Performance(accuracy=figures["accuracy"], auc=figures["auc"], brier=figures["brier"]),
        )
        return cls(storage.from_bytes(arrays.pop("classifier").tobytes()), fold_models)
