"""Exports the site's work-ups as a table, for an analyst."""

from collections.abc import Iterator

from predictor.clinical.known import KNOWN
from predictor.models import DiagnosticModel, User, WorkUp
from predictor.services import audit
from predictor.services.audit import Action
from predictor.tables.export import csv_stream

ROWS_AT_A_TIME = 2000
COLUMNS = {
    "work_up": "id",
    "reference": "reference",
    "status": "status",
    "void_reason": "void_reason",
    "unsettled": "unsettled",
    "user": "user__username",
    "team": "team__name",
    "started_at": "created_at",
    "model": "version__model__name",
    "assessment": "latest_id",
    "assessed_at": "updated_at",
    "version": "version__number",
    "diagnosis": "diagnosis",
    "probability": "latest__probability",
    "outcome": "confirmed__outcome",
    "confirmed_by": "confirmed__method",
    "outcome_recorded_at": "confirmed__recorded_at",
    # Monitoring judges a version by the last assessment before the outcome was known.
    "assessment_before_outcome": "confirmed__prediction_id",
    "version_before_outcome": "confirmed__version__number",
    "diagnosis_before_outcome": "confirmed__diagnosis",
    "probability_before_outcome": "confirmed__probability",
    "stable_before_outcome": "confirmed__stable",
    "plan": "plan__code",
    "plan_due": "plan__due",
    "closed": "closed",
    "closed_at": "closed_at",
}


def as_csv(*, user: User) -> Iterator[bytes]:
    """Writes a row for each work-up, even an example or a void one, ending with its latest findings."""
    trained_on = (finding.name for model in DiagnosticModel.objects.all() for finding in model.findings)
    findings = list(dict.fromkeys([*KNOWN, *trained_on]))
    header = [*COLUMNS, *(f"finding_{name}" if name in COLUMNS else name for name in findings)]
    audit.record(user, Action.WORK_UPS_EXPORTED, "all work-ups")
    return csv_stream(header, _rows(user, findings))


def _rows(user: User, findings: list[str]) -> Iterator[list[object]]:
    """Yields the rows a page at a time, so a slow download locks nothing.

    Each is audited before it is sent.
    """
    left = rows = WorkUp.objects.order_by("pk").values_list(*COLUMNS.values(), "latest__findings")
    while True:
        page = list(left[:ROWS_AT_A_TIME])
        audit.listed(user, [row[0] for row in page], Action.WORK_UPS_EXPORTED)
        for *cells, recorded in page:
            yield [*cells, *map(recorded.get, findings)]
        if len(page) < ROWS_AT_A_TIME:
            return
        left = rows.filter(pk__gt=page[-1][0])
