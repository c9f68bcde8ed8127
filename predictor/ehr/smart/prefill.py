"""What the record gave a form. It travels in the form itself, so that nothing is stored before Assess."""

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
    gaps: list[str]  # what could not be read

    def sealed(self, chart_key: str) -> str:
        return encryption.seal(orjson.dumps({chart_key: self}).decode())

    @staticmethod
    def unsealed(sealed: str, chart_key: str) -> "Prefill":
        try:
            return Prefill(**orjson.loads(encryption.unseal(sealed))[chart_key])
        except (Unavailable, KeyError, ValueError):
            raise Invalid("That form is not this patient's. Open HeartDSS from their chart again.") from None
