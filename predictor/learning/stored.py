"""A stored model is what a version keeps: its classifier, its chain, and a small model of each fold."""

import hashlib
from functools import lru_cache
from typing import Self

import numpy as np

from predictor.clinical import archive
from predictor.clinical.cases import Bools, Cases
from predictor.clinical.chain import ChainSettings
from predictor.clinical.row_hashes import row_hashes
from predictor.learning.chain_scorer import scorer_for
from predictor.learning.knn import storage
from predictor.learning.knn.classifier import Classifier
from predictor.learning.outputs import Performance
from predictor.learning.recalibration import Calibration
from predictor.learning.scorers import Scorer
from predictor.learning.validation.missing_findings import FoldModels

FORMAT = 3  # format 3 added the chain's settings, for the model and for each fold
PATTERNS_KEPT = 4096


class StoredModel:
    def __init__(
        self, classifier: Classifier, fold_models: FoldModels, chain: ChainSettings | None = None
    ) -> None:
        self.classifier, self.chain, self.fold_models = classifier, chain, fold_models
        self._without = lru_cache(PATTERNS_KEPT)(lambda key: fold_models.without(np.frombuffer(key, bool)))

    def scorer(self, *, coronary: bool) -> Scorer:
        return scorer_for(self.classifier, self.chain, coronary=coronary)

    def performance(self, missing: Bools) -> Performance | None:
        """Returns the cross-validated figures without some findings, before any recalibration.

        `missing` is by the findings of `fold_models.cases`. If nothing is missing, this gives None.
        """
        return self._without(missing.tobytes()) if missing.any() else None

    def fingerprint(self) -> str:
        """Returns a digest of its cases, findings and kind of vote, whatever the order of rows and columns.

        The chain and any calibration play no part, so recalibrating leaves the digest as it is.
        """
        classifier = self.classifier
        cases = classifier.cases.columns(sorted(classifier.cases.names))
        rows = np.sort(row_hashes([*cases.values.T, cases.outcomes.astype(float)], len(cases)))
        # In a monotone vote every case takes part, and k sets only how many are listed.
        vote = type(classifier.rule).__name__, None if classifier.monotone else int(classifier.k)
        return hashlib.sha256(repr((cases.names, cases.classes, vote)).encode() + rows.tobytes()).hexdigest()

    def recalibrated(self, calibration: Calibration | None) -> Self:
        """Returns a copy of a model that has no chain, with this calibration in place of any other."""
        return type(self)(self.classifier.recalibrated(calibration), self.fold_models)

    def with_chain(self, chain: ChainSettings) -> Self:
        return type(self)(self.classifier, self.fold_models, chain)

    def to_bytes(self) -> bytes:
        folds, figures = self.fold_models, self.fold_models.complete
        members = {
            "classifier": storage.to_bytes(self.classifier),
            "fold_cases": folds.cases.to_bytes(),
            **{f"fold_{fold}": storage.to_bytes(each) for fold, each in enumerate(folds.classifiers)},
        }
        arrays = {name: np.frombuffer(member, np.uint8) for name, member in members.items()}
        header = {
            "performance": {"accuracy": figures.accuracy, "auc": figures.auc, "brier": figures.brier},
            "chain": self.chain and self.chain.to_json(),
            "fold_chains": [each and each.to_json() for each in folds.chains],
        }
        return archive.pack(FORMAT, header, {**arrays, "folds": folds.folds})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, arrays = archive.unpack(stored, FORMAT)
        if "performance" not in header:
            raise archive.Unreadable("Its stored copy is not a model.")
        figures, folds = header["performance"], arrays["folds"]
        numbers = range(folds.max() + 1)
        fold_models = FoldModels(
            Cases.from_bytes(arrays["rehearsed" if header["format"] == 1 else "fold_cases"].tobytes()),
            folds,
            tuple(storage.from_bytes(arrays[f"fold_{fold}"].tobytes()) for fold in numbers),
            tuple(map(ChainSettings.from_json, header.get("fold_chains", [None for _ in numbers]))),
            Performance(accuracy=figures["accuracy"], auc=figures["auc"], brier=figures["brier"]),
        )
        classifier = storage.from_bytes(arrays.pop("classifier").tobytes())
        return cls(classifier, fold_models, ChainSettings.from_json(header.get("chain")))
