"""Holds what a launch read from the record. The form carries it, encrypted, so it is not stored early."""

from dataclasses import dataclass

import orjson

from predictor.clinical.finding import Value
from predictor.services import encryption
from predictor.services.errors import Invalid, Unavailable

UNSTABLE = (
    "The record has recent unstable angina. If the symptoms are unstable now, the patient needs emergency "
    "assessment today."
)


@dataclass(frozen=True)
class Prefill:
    findings: dict[str, Value]
    sources: dict[str, str]  # by finding, in words
    not_used: dict[str, str]  # by finding, why the record's newest value was passed over
    is_unstable: bool
    known_disease: list[str]
    symptoms: list[str]
    # The problems and procedures that gave no finding: those that look cardiac, and the others.
    cardiac: list[str]
    unrecognised: list[str]
    gaps: dict[str, str]  # by the part of the record that was not read in full, an explanation

    @property
    def warnings(self) -> list[str]:
        """Lists what to show on the result of an open work-up, since a launch then skips the form."""
        warnings = list(self.gaps.values())
        if self.is_unstable:
            warnings.insert(0, UNSTABLE)
        if self.cardiac:
            warnings.append(f"HeartDSS took nothing from these entries: {'; '.join(self.cardiac)}.")
        return warnings

    def sealed(self, chart_key: str) -> str:
        return encryption.seal(orjson.dumps({chart_key: self}).decode())

    @staticmethod
    def unsealed(sealed: str, chart_key: str) -> "Prefill":
        try:
            return Prefill(**orjson.loads(encryption.unseal(sealed))[chart_key])
        except (Unavailable, KeyError, TypeError, ValueError):
            raise Invalid("That form is not this patient's. Open HeartDSS from their chart again.") from None
