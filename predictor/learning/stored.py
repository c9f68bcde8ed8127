"""A trained model as a version keeps it."""

from functools import lru_cache
from typing import Self

import numpy as np

from predictor.clinical import archive
from predictor.clinical.cases import Bools, Cases
from predictor.learning.answers import Performance
from predictor.learning.classifier import Classifier
from predictor.learning.rehearsal import Rehearsal, from_folder, in_folder

FORMAT = 1
PATTERNS_KEPT = 4096


class StoredModel:
    def __init__(self, classifier: Classifier, rehearsal: Rehearsal) -> None:
        self.classifier = classifier
        self._rehearsal = rehearsal
        self._performance = lru_cache(PATTERNS_KEPT)(lambda key: rehearsal.without(np.frombuffer(key, bool)))

    def performance(self, missing: Bools) -> Performance | None:
        """How well the model does for patients without those findings; None if nothing is missing."""
        return self._performance(missing.tobytes()) if missing.any() else None

    def to_bytes(self) -> bytes:
        (classifier, its_arrays), (rehearsal, arrays) = self.classifier.state(), self._rehearsal.state()
        cases = np.frombuffer(self.classifier.cases.to_bytes(), np.uint8)
        return archive.pack(
            FORMAT,
            {"classifier": classifier, "rehearsal": rehearsal},
            {"cases": cases, **in_folder("classifier", its_arrays), **in_folder("rehearsal", arrays)},
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        header, arrays = archive.unpack(stored, FORMAT)
        if "classifier" not in header:
            raise archive.Unreadable("Its stored copy is not a model.")
        cases = Cases.from_bytes(arrays["cases"].tobytes())
        return cls(
            Classifier.from_state(cases, header["classifier"], from_folder("classifier", arrays)),
            Rehearsal.from_state(cases, header["rehearsal"], from_folder("rehearsal", arrays)),
        )
