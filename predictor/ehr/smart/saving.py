"""Handles "Save to the record", and tells the result page whether the chart's copy is up to date."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from predictor.ehr.smart import patient_charts
from predictor.ehr.smart.patient_charts import PatientChart
from predictor.models import Prediction, RecordEntry, RecordLink
from predictor.models.record_link import DOCUMENT_REFERENCE, FINAL
from predictor.services.errors import Conflict
from predictor.services.work_ups import predictions, record_copies, record_links
from predictor.web.access import SignedIn
from predictor.web.idempotency import idempotent


@dataclass
class RecordPresenter:
    """Compares an assessment with what its patient's chart holds of it."""

    request: SignedIn
    assessment: Prediction
    link: RecordLink

    @cached_property
    def chart(self) -> PatientChart | None:
        """Finds the launch of this work-up's own chart, so that no result goes to another tab's patient."""
        return patient_charts.find(
            self.request, patient_charts.key_of(self.link.system, self.link.patient_id)
        )

    @cached_property
    def entry(self) -> RecordEntry | None:
        return self.link.entries.filter(pk=self.assessment.pk).first()

    @cached_property
    def to_correct(self) -> list[Prediction]:
        return record_copies.to_correct(self.link)

    @cached_property
    def why_not(self) -> str:
        return record_copies.why_not_saveable(self.link, self.assessment)

    @cached_property
    def is_current(self) -> bool:
        return self.entry is not None and record_copies.is_current(self.entry)

    @property
    def is_out_of_date(self) -> bool:
        """Tells whether the chart holds an earlier assessment, or this one as it was before a change."""
        is_stale = bool(self.why_not) or not self.is_current
        latest_is_saved = self.why_not and self.link.entries.filter(
            pk=self.link.work_up.latest_id, status=FINAL
        )
        return is_stale and not latest_is_saved and self.link.entries.filter(status=FINAL).exists()

    @property
    def due(self) -> list[Prediction]:
        """Lists the assessments that pressing the button would write."""
        return self.to_correct or ([] if self.is_current or self.why_not else [self.assessment])

    @cached_property
    def failed(self) -> RecordEntry | None:
        """Finds the entry whose last write failed, if that write is still due."""
        return self.link.entries.filter(pk__in=[each.pk for each in self.due]).exclude(failure="").first()

    @property
    def letter_is_in_doubt(self) -> bool:
        return bool(self.failed and self.failed.in_doubt and self.failed.resource_type == DOCUMENT_REFERENCE)


@require_POST
@idempotent
def save(request: SignedIn, key: UUID) -> HttpResponse:
    from predictor.ehr.fhir.server import FhirServer  # imported late, as pydantic takes memory
    from predictor.ehr.smart import writing

    assessment = predictions.find(user=request.user, key=key)
    if not (link := record_links.link_of(assessment.work_up)):
        raise Conflict("Nothing was saved: this work-up is not from a registered record system's chart.")
    record = RecordPresenter(request, assessment, link)
    if not record.due:
        if record.why_not:
            raise Conflict(record.why_not)
        return redirect("result", key)
    if not (chart := record.chart):
        raise Conflict("Nothing was saved. Open HeartDSS from this patient's chart, and save it then.")
    server = FhirServer(link.system, chart.live_token(), user=request.user)
    for each in record.due:
        with record_copies.claimed(user=request.user, link=link, assessment=each) as entry:
            writing.write(server, chart, entry, seen_in_chart=_seen_in_chart(request, entry))
    return redirect("result", key)


def _seen_in_chart(request: SignedIn, entry: RecordEntry) -> bool | None:
    """Reads the clinician's answer on a letter in doubt. It names the letter, so a stale one is ignored."""
    answers = {request.POST.get("present"): True, request.POST.get("absent"): False}
    return answers.get(f"{entry.pk} {entry.times_saved}")
