"""Held-out scores are the probabilities that validation gave each patient, from a fold that left them out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from predictor.clinical import archive
from predictor.clinical.cases import Floats, Ints
from predictor.models import Blob, Version
from predictor.services.errors import Unavailable

FORMAT = 1
NO_BAND = -1


@dataclass(frozen=True)
class HeldOutScores:
    datasets: Ints  # by patient, the id of their dataset
    rows: Ints  # by patient, their row in it
    probabilities: Floats  # patient by class
    bands: Ints | None = None  # by patient, a position in `diagnosis.BANDS`, where that was kept

    @classmethod
    def of(cls, version: Version) -> Self | None:
        """Returns the version's scores, or None if they were never kept or the patients are withdrawn."""
        if (stored := Blob.read(version.held_out_id)) is None:
            return None
        try:
            _, arrays = archive.unpack(stored, FORMAT)
        except archive.Unreadable as error:
            raise Unavailable(f"The held-out scores of {version} cannot be opened. {error}") from error
        return cls(arrays["datasets"], arrays["rows"], arrays["probabilities"], arrays.get("bands"))

    def to_bytes(self) -> bytes:
        arrays: archive.Arrays = {
            "datasets": self.datasets,
            "rows": self.rows,
            "probabilities": self.probabilities,
        }
        return archive.pack(FORMAT, {}, arrays if self.bands is None else arrays | {"bands": self.bands})

    def sample(self, size: int) -> Self:
        chosen = np.random.default_rng(0).permutation(len(self.rows))[:size]
        bands = None if self.bands is None else self.bands[chosen]
        return type(self)(self.datasets[chosen], self.rows[chosen], self.probabilities[chosen], bands)

    def of_rows(self, dataset: int, rows: Ints) -> tuple[Floats, Ints]:
        """Returns the probabilities and bands of a dataset's rows, with NaN and NO_BAND where it has none."""
        positions = np.full(max(self.rows.max(), rows.max()) + 1, -1)
        own = np.flatnonzero(self.datasets == dataset)
        positions[self.rows[own]] = own
        at = positions[rows]
        bands = np.where(at < 0, NO_BAND, NO_BAND if self.bands is None else self.bands[at])
        return np.where(at[:, None] < 0, np.nan, self.probabilities[at]), bands
