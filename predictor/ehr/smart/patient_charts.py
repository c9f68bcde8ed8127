"""The charts that a session was launched from. Each has its own key, so two tabs never share a patient."""

import time
from dataclasses import dataclass, field

import orjson
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from predictor.models import RecordSystem
from predictor.services import encryption
from predictor.services.errors import Conflict

CHARTS = "charts"  # in the session, by key, and encrypted
MOST_CHARTS = 20


@dataclass(frozen=True)
class PatientChart:
    system_id: int
    patient_id: str
    reference: str
    banner: str  # who the patient is; empty if the record system shows that itself
    token: str = field(repr=False)
    expires: float  # seconds since 1970
    may_write: bool

    @property
    def has_expired(self) -> bool:
        return time.time() > self.expires

    def live_token(self) -> str:
        if self.has_expired:
            raise Conflict("This launch has expired. Open HeartDSS from the patient's chart again.")
        return self.token


def key_of(system: RecordSystem, patient_id: str) -> str:
    """Fit for an address, as it does not give the patient's id away. It changes if the system moves."""
    return salted_hmac(
        "chart", f"{system.pk} {system.fhir_base} {patient_id}", algorithm="sha256"
    ).hexdigest()


def keep(request: HttpRequest, system: RecordSystem, chart: PatientChart) -> str:
    key = key_of(system, chart.patient_id)
    others = [each for each in request.session.get(CHARTS, {}).items() if each[0] != key][1 - MOST_CHARTS :]
    request.session[CHARTS] = {**dict(others), key: encryption.seal(orjson.dumps(chart).decode())}
    return key


def find(request: HttpRequest, key: str) -> PatientChart | None:
    sealed = request.session.get(CHARTS, {}).get(key)
    return PatientChart(**orjson.loads(encryption.unseal(sealed))) if sealed else None
