"""Audits the clinic: counts its patients, waits, plans and angiograms, by month and team.

A work-up counts in the month in which it began. Examples and void work-ups do not count.
"""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple, TypedDict

import numpy as np
from django.db.models import Aggregate, Count, Q, Sum, TextField
from django.utils import timezone

from predictor.models import Team, WorkUp
from predictor.services.date_ranges import between, months, rows_by_range
from predictor.services.errors import Invalid
from predictor.tables.export import csv_bytes


class ClinicFigures(TypedDict):
    """A median or a share is null where there is nothing to take it of."""

    patients: int
    with_angiogram: int
    median_days_to_angiogram: float | None
    closed: int
    median_days_to_closing: float | None
    plans: int
    plans_following_advice: int
    share_following_advice: float | None
    ct: int
    ct_with_disease: int
    ct_yield: float | None
    invasive: int
    invasive_with_disease: int
    invasive_yield: float | None


class TeamFigures(ClinicFigures):
    team: str | None


class MonthFigures(TeamFigures):
    month: str


class ClinicAudit(TypedDict):
    total: ClinicFigures
    teams: list[TeamFigures]
    months: list[MonthFigures]


class _JoinedNumbers(Aggregate):
    """Aggregates a group's numbers into one text, which is several times faster than a row for each."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG(%(expressions)s::text, ',')")


class _Tally(NamedTuple):
    """Holds what the database counts for one team in one month."""

    team_id: int | None
    waits_for_angiogram: str | None
    waits_for_closing: str | None
    patients: int
    plans: int
    followed: int
    ct: int
    ct_with_disease: int
    invasive: int
    invasive_with_disease: int


def figures(*, since: date | None = None, until: date | None = None) -> ClinicAudit:
    """Returns the figures for the work-ups that began in this period, with the latest month first."""
    if since and until and until < since:
        raise Invalid("Must not be before the first day.", field="until")
    names: dict[int | None, str] = {team.pk: team.name for team in Team.objects.all()}
    order = {key: at for at, key in enumerate([*names, None])}
    by_month = [
        (month, tally)
        for month, tallies in reversed(list(_tallies(since, until)))
        for tally in sorted(tallies, key=lambda each: order.get(each.team_id, len(order)))
    ]
    by_team = {key: [tally for _, tally in by_month if tally.team_id == key] for key in order}
    return {
        "total": _added_up([tally for _, tally in by_month]),
        "teams": [{"team": names.get(key), **_added_up(each)} for key, each in by_team.items() if each],
        "months": [
            {"month": f"{month:%Y-%m}", "team": names.get(tally.team_id), **_added_up([tally])}
            for month, tally in by_month
        ],
    }


def as_csv(audit: ClinicAudit) -> bytes:
    """Writes the figures as CSV, with a row for each month and team."""
    header = ["month", "team", *ClinicFigures.__annotations__]
    return csv_bytes(header, (list(row.values()) for row in audit["months"]))


def _tallies(since: date | None, until: date | None) -> Iterator[tuple[date, list[_Tally]]]:
    counted = WorkUp.objects.counted()
    began = counted.filter(between("created_at", since, until)).values_list("created_at", flat=True)
    first, last = began.order_by("created_at").first(), began.order_by("-created_at").first()
    if not first or not last:
        return
    periods = months(timezone.localdate(first), timezone.localdate(last))
    query = (
        counted.order_by()
        .values_list("team")
        .annotate(
            waits_for_angiogram=_JoinedNumbers("days_to_angiogram"),
            waits_for_closing=_JoinedNumbers("days_to_closing"),
            patients=Count("*"),
            planned=Sum("plans_made"),
            followed=Sum("plans_following_advice"),
            ct=Count("ct_found_disease"),
            ct_with_disease=Count("status", filter=Q(ct_found_disease=True)),
            invasive=Count("invasive_found_disease"),
            invasive_with_disease=Count("status", filter=Q(invasive_found_disease=True)),
        )
    )
    for (month, _), rows in zip(periods, rows_by_range(query, "created_at", periods), strict=True):
        yield month, [_Tally(*row) for row in rows]


def _added_up(tallies: Sequence[_Tally]) -> ClinicFigures:
    def total(name: str) -> int:
        return sum(getattr(each, name) for each in tallies)

    def share(part: str, whole: str) -> float | None:
        return round(total(part) / total(whole), 4) if total(whole) else None

    def waits(name: str) -> tuple[int, float | None]:
        days = np.fromstring(",".join(filter(None, (getattr(each, name) for each in tallies))), int, sep=",")
        return len(days), float(np.median(days)) if len(days) else None

    with_angiogram, days_to_angiogram = waits("waits_for_angiogram")
    closed, days_to_closing = waits("waits_for_closing")
    return {
        "patients": total("patients"),
        "with_angiogram": with_angiogram,
        "median_days_to_angiogram": days_to_angiogram,
        "closed": closed,
        "median_days_to_closing": days_to_closing,
        "plans": total("plans"),
        "plans_following_advice": total("followed"),
        "share_following_advice": share("followed", "plans"),
        "ct": total("ct"),
        "ct_with_disease": total("ct_with_disease"),
        "ct_yield": share("ct_with_disease", "ct"),
        "invasive": total("invasive"),
        "invasive_with_disease": total("invasive_with_disease"),
        "invasive_yield": share("invasive_with_disease", "invasive"),
    }
