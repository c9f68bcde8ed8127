"""Holds what a launch read from the record. The form carries it, encrypted, so it is not stored early."""

from dataclasses import dataclass

import orjson

from predictor.clinical.finding import Value
from predictor.services import encryption
from predictor.services.errors import Invalid, Unavailable


@dataclass(frozen=True)
class Prefill:
    findings: dict[str, Value]
    sources: dict[str, str]  # by finding, in words
    not_used: dict[str, str]  # by finding, why the record's newest value was passed over
    acute_diagnoses: dict[str, str]  # the day of each one's onset, by its name
    known_disease: list[str]
    symptoms: list[str]
    # The problems and procedures that gave no finding: those that look cardiac, and the others.
    cardiac: list[str]
    unrecognised: list[str]
    gaps: dict[str, str]  # by the part of the record that was not read in full, an explanation

    @property
    def warnings(self) -> list[str]:
        """Lists what to show on the result of an open work-up, beside the notices that it stores."""
        return (
            [f"HeartDSS took nothing from these entries: {'; '.join(self.cardiac)}."] if self.cardiac else []
        )

    def sealed(self, chart_key: str) -> str:
        return encryption.seal(orjson.dumps({chart_key: self}).decode())

    @staticmethod
    def unsealed(sealed: str, chart_key: str) -> "Prefill":
        try:
            return Prefill(**orjson.loads(encryption.unseal(sealed))[chart_key])
        except (Unavailable, KeyError, TypeError, ValueError):
            raise Invalid("That form is not this patient's. Open HeartDSS from their chart again.") from None
