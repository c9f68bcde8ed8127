"""Each patient's score in a test is kept, so that an analyst can check the test's figures."""

from dataclasses import dataclass
from typing import Self

from predictor.clinical import archive
from predictor.clinical.cases import Floats, Ints
from predictor.models import Blob, ExternalTest
from predictor.services.errors import Conflict, Unavailable

FORMAT = 1


@dataclass(frozen=True)
class PatientScores:
    rows: Ints  # by patient, their row in the dataset
    probabilities: Floats  # patient by class
    bands: Ints | None  # by patient, a position in `diagnosis.BANDS`; None unless the outcome is coronary

    @classmethod
    def of(cls, test: ExternalTest) -> Self:
        if (stored := Blob.read(test.scores_id)) is None:
            raise Conflict(
                "This test has no scores: it did not finish, its patients were withdrawn, or an earlier "
                "release made it. Testing again keeps them."
            )
        try:
            _, arrays = archive.unpack(stored, FORMAT)
        except archive.Unreadable as error:
            raise Unavailable(f"This test's scores cannot be opened. {error}") from error
        return cls(arrays["rows"], arrays["probabilities"], arrays.get("bands"))

    def to_bytes(self) -> bytes:
        arrays: archive.Arrays = {"rows": self.rows, "probabilities": self.probabilities}
        return archive.pack(FORMAT, {}, arrays if self.bands is None else arrays | {"bands": self.bands})
