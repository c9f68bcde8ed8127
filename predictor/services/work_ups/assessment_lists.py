"""Lists assessments for REST, filtered by their work-ups' fields as well as by their own.

Joining the two tables to count the matches would take one look-up for each, so the count avoids that.
"""

from dataclasses import dataclass
from datetime import date

from django.db.models import Count, Exists, OuterRef, Prefetch, Q, QuerySet, Sum

from predictor.models import Prediction, Result, WorkUp
from predictor.services.date_ranges import between
from predictor.services.versions import versions

FEW_WORK_UPS = 200  # fewer than this, as a search finds, are named by their ids


@dataclass(frozen=True)
class AssessmentList:
    """Implements as much of a sequence as Django's paginator needs. Rows come without their `answer`."""

    rows: QuerySet[Prediction]
    total: int

    def __len__(self) -> int:
        return self.total

    def __getitem__(self, page: slice) -> list[Prediction]:
        work_ups = Prefetch(
            "work_up", WorkUp.objects.select_related("confirmed", "team", "plan__user").order_by()
        )
        results = Prefetch("work_up__results", Result.objects.select_related("user", "ended_by"))
        version = Prefetch("version", versions.without_reports())
        latest = Prefetch("work_up__latest__version", versions.without_reports())
        rows = self.rows.defer("answer").prefetch_related(version, "user", work_ups, results, latest)
        return list(rows[page])


def newest_first(
    wanted: Q, *, since: date | None = None, until: date | None = None, diagnosis: str = ""
) -> AssessmentList:
    """Lists the assessments of the `wanted` work-ups (see `worklist.matching`) that pass the filters."""
    own = between("created_at", since, until) & (Q(diagnosis=diagnosis) if diagnosis else Q())
    assessments, work_ups = Prediction.objects.filter(own), WorkUp.objects.filter(wanted)
    if len(ids := list(work_ups.values_list("pk", flat=True)[:FEW_WORK_UPS])) < FEW_WORK_UPS:
        rows = assessments.filter(work_up__in=ids)
        return AssessmentList(rows, rows.count())
    sizes = work_ups.aggregate(work_ups=Count("*"), assessments=Sum("assessment_count"))
    if not own:
        total = sizes["assessments"]
    elif sizes["work_ups"] * 2 < WorkUp.objects.count():  # name the fewer: those wanted, or the rest
        total = assessments.filter(work_up__in=work_ups).count()
    else:
        total = assessments.exclude(work_up__in=WorkUp.objects.exclude(wanted)).count()
    # The database walks back from the newest assessment, and stops when the page is full.
    return AssessmentList(assessments.filter(Exists(work_ups.filter(pk=OuterRef("work_up")))), total)
