"""What a launch read from the record. It travels, encrypted, in the form, so nothing is stored early."""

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
    known_disease: list[str]
    symptoms: list[str]
    about_the_heart: list[str]  # the problems and procedures that no code list matched, if they look cardiac
    unrecognised: list[str]  # the rest of those
    gaps: dict[str, str]  # by the part of the record that was not read in full, an explanation

    @property
    def warnings(self) -> list[str]:
        """What a clinician must know who goes straight to an open work-up, and so sees no form."""
        entries = "; ".join(self.about_the_heart)
        unread = (
            [f"The record also has these, which HeartDSS could not interpret: {entries}."] if entries else []
        )
        return [*self.gaps.values(), *unread]

    def sealed(self, chart_key: str) -> str:
        return encryption.seal(orjson.dumps({chart_key: self}).decode())

    @staticmethod
    def unsealed(sealed: str, chart_key: str) -> "Prefill":
        try:
            return Prefill(**orjson.loads(encryption.unseal(sealed))[chart_key])
        except (Unavailable, KeyError, TypeError, ValueError):
            raise Invalid("That form is not this patient's. Open HeartDSS from their chart again.") from None
