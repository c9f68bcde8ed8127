"""Keeps the charts that a user has launched from, each under its own key so that two tabs never mix."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import orjson
from django.utils import timezone
from django.utils.crypto import salted_hmac

from predictor.ehr.models import LaunchedChart
from predictor.models import RecordSystem
from predictor.services import encryption
from predictor.services.accounts import record_systems
from predictor.services.errors import Conflict
from predictor.web.access import SignedIn

MOST_CHARTS = 20  # for one session


@dataclass(frozen=True)
class PatientChart:
    """Holds a launch's context: the patient, and the access token that reads and writes their record."""

    system_id: int
    patient_id: str
    record_number: str  # or else the patient's id
    reference: str  # for a new work-up: the record number, and the system's name
    banner: str  # the name and date of birth; empty if the record system shows them itself
    encounter_id: str  # empty if the launch named none
    token: str = field(repr=False)
    launched: float  # seconds since 1970
    expires: float
    saves_as: str  # the type of resource that a result is saved as
    may_write: bool
    warnings: list[str] = field(default_factory=list)  # about the record as it was last read for a result

    @property
    def has_expired(self) -> bool:
        return time.time() > self.expires

    def live_token(self) -> str:
        if self.has_expired:
            raise Conflict("This launch has expired. Open HeartDSS from the patient's chart again.")
        return self.token


def key_of(system: RecordSystem, patient_id: str) -> str:
    """Names a chart in an address without giving the patient's id away. It changes if the system moves."""
    return salted_hmac(
        "chart", f"{system.pk} {system.fhir_base} {patient_id}", algorithm="sha256"
    ).hexdigest()


def keep(request: SignedIn, key: str, chart: PatientChart) -> None:
    """Stores the chart until the request's session ends."""
    row = {
        "user": request.user,
        "sealed": encryption.seal(orjson.dumps(chart).decode()),
        "launched_at": datetime.fromtimestamp(chart.launched, UTC),
    }
    LaunchedChart.objects.update_or_create(session_id=request.session.session_key, key=key, defaults=row)
    own = LaunchedChart.objects.filter(session_id=request.session.session_key)
    own.filter(pk__in=list(own.values_list("pk", flat=True)[MOST_CHARTS:])).delete()


def find(request: SignedIn, key: str) -> PatientChart | None:
    """Finds the user's latest launch of that chart, unless its system has moved, gone or shut them out.

    It looks in all their open sessions. Two tabs that sign in at once each start a session, and the browser
    keeps only one of the two cookies.
    """
    launches = LaunchedChart.objects.filter(
        user=request.user, key=key, session__expire_date__gt=timezone.now()
    )
    if not (row := launches.first()):
        return None
    chart = PatientChart(**orjson.loads(encryption.unseal(row.sealed)))
    system = RecordSystem.objects.filter(pk=chart.system_id).first()
    if not system or key_of(system, chart.patient_id) != key:
        return None
    if record_systems.is_shut_out(system, request.user):
        return None
    if row.session_id != request.session.session_key:
        keep(request, key, chart)
    return chart
