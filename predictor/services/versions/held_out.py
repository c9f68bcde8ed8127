"""Held-out scores are the probabilities that validation gave each patient, from a fold that left them out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical import archive
from predictor.clinical.cases import Floats, Ints
from predictor.models import Blob, Version
from predictor.services.errors import Unavailable

FORMAT = 1


@dataclass(frozen=True)
class HeldOutScores:
    datasets: Ints  # by patient, the id of their dataset
    rows: Ints  # by patient, their row in it
    probabilities: Floats  # patient by class

    @classmethod
    def of(cls, version: Version) -> Self | None:
        """Returns the version's scores, or None if they were never kept or the patients are withdrawn."""
        if (stored := Blob.read(version.held_out_id)) is None:
            return None
        try:
            _, arrays = archive.unpack(stored, FORMAT)
        except archive.Unreadable as error:
            raise Unavailable(f"The held-out scores of {version} cannot be opened. {error}") from error
        return cls(arrays["datasets"], arrays["rows"], arrays["probabilities"])

    def to_bytes(self) -> bytes:
        arrays = {"datasets": self.datasets, "rows": self.rows, "probabilities": self.probabilities}
        return archive.pack(FORMAT, {}, arrays)

    def sample(self, size: int) -> Self:
        chosen = np.random.default_rng(0).permutation(len(self.rows))[:size]
        return type(self)(self.datasets[chosen], self.rows[chosen], self.probabilities[chosen])

    def probabilities_of(self, dataset: int, rows: Ints) -> Floats:
        """Returns the probabilities of these rows of a dataset, with NaN for any that was not held out."""
        own = self.datasets == dataset
        by_row = np.full((max(self.rows.max(), rows.max()) + 1, self.probabilities.shape[1]), np.nan)
        by_row[self.rows[own]] = self.probabilities[own]
        return by_row[rows]
