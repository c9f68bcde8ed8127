"""Save to the record: a RiskAssessment is written once, and corrected if its work-up is voided."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from predictor.ehr.fhir.risk_assessment import identifier, risk_assessment
from predictor.ehr.outbound import CallFailed, NotDone
from predictor.ehr.smart import patient_charts
from predictor.ehr.smart.patient_charts import PatientChart
from predictor.models import Prediction, RecordEntry, RecordLink
from predictor.services.errors import Conflict
from predictor.services.work_ups import predictions, record_links
from predictor.web.access import SignedIn
from predictor.web.idempotency import idempotent

if TYPE_CHECKING:
    from predictor.ehr.fhir.server import FhirServer


@dataclass
class RecordPresenter:
    """Where an assessment stands with the chart that its work-up came from."""

    request: HttpRequest
    assessment: Prediction
    link: RecordLink

    @cached_property
    def chart(self) -> PatientChart | None:
        """The link chooses it, so a result cannot go to the patient of another tab."""
        return patient_charts.find(
            self.request, patient_charts.key_of(self.link.system, self.link.patient_id)
        )

    @cached_property
    def entry(self) -> RecordEntry | None:
        return self.link.entries.filter(pk=self.assessment.pk).first()

    @cached_property
    def outdated(self) -> list[Prediction]:
        return record_links.outdated(self.link)

    @property
    def why_not(self) -> str:
        return record_links.why_not_saveable(self.link, self.assessment)

    @property
    def due(self) -> list[Prediction]:
        """What pressing the button would write."""
        is_saved = self.entry and self.entry.status
        return self.outdated or ([] if is_saved or self.why_not else [self.assessment])

    @property
    def failure(self) -> str:
        failed = self.link.entries.filter(pk__in=[each.pk for each in self.due]).exclude(failure="")
        return failed.values_list("failure", flat=True).first() or ""


@require_POST
@idempotent
def save(request: SignedIn, key: UUID) -> HttpResponse:
    from predictor.ehr.fhir.server import FhirServer  # pydantic costs memory that most sites never need

    assessment = predictions.find(user=request.user, key=key)
    if not (link := record_links.link_of(assessment.work_up)):
        raise Conflict("Nothing was saved: this work-up is not from a registered record system's chart.")
    record = RecordPresenter(request, assessment, link)
    if not record.due and record.why_not:
        raise Conflict(record.why_not)
    token = record.chart.live_token() if record.chart and record.due else ""
    server = FhirServer(link.system, token, user=request.user)
    for each in record.due:
        if not token:
            raise Conflict("Nothing was saved. Open HeartDSS from this patient's chart, and save it then.")
        with record_links.writing(user=request.user, link=link, assessment=each) as entry:
            _write(server, entry, each, link)
    return redirect("result", key)


def _write(server: "FhirServer", entry: RecordEntry, assessment: Prediction, link: RecordLink) -> None:
    wanted, named = record_links.status_of(link.work_up), identifier(assessment)
    if entry.status == wanted:  # another request came first
        return
    resource = risk_assessment(assessment, link)
    if entry.in_doubt or (entry.status and not entry.resource_id):
        try:
            found = server.find(link.patient_id, *named)
        except CallFailed as failure:
            raise CallFailed(f"It was sent before, and HeartDSS could not look for it. {failure}") from None
        entry.resource_id, entry.status = (found.id, found.status) if found else ("", "")
        entry.in_doubt = False
    if entry.status and entry.status != wanted:
        server.update(resource, entry.resource_id)
        entry.status = wanted
    elif not entry.status and wanted == record_links.FINAL:
        record_links.set_in_doubt(entry)
        try:
            entry.resource_id = server.create(resource, *named)
        except NotDone:
            entry.in_doubt = False
            raise
        entry.status, entry.in_doubt = wanted, False
