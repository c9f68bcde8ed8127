"""The append-only audit trail."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from itertools import takewhile
from unicodedata import normalize
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from predictor.models import AuditEvent, User
from predictor.models.inserts import insert
from predictor.services.date_ranges import between

Action = AuditEvent.Action
EXPORT_HEADER = ("time", "user", "action", "subject")
VISIT_LASTS = timedelta(minutes=10)
EVENTS_IN_A_VISIT = 10
IDS_AN_EVENT = 500  # so that an exported subject fits a spreadsheet's cell
EMPTY_LIST = "no work-ups"  # an empty subject means a list from release 0.1.0, which did not note its rows


def record(user: User | None, action: Action, subject: object = "") -> None:
    insert(AuditEvent(actor=user.username if user else "", action=action, subject=str(subject)))


def viewed(user: User, work_up_ids: Iterable[UUID]) -> None:
    """One visit is one view, however many pages it takes. Making the assessment began a visit too."""
    start = timezone.now() - VISIT_LASTS
    latest = AuditEvent.objects.filter(actor=user.username).values_list("at", "action", "subject", named=True)
    visit = takewhile(
        lambda row: row.at > start and row.action != Action.SIGNED_IN, latest[:EVENTS_IN_A_VISIT]
    )
    seen = {row.subject for row in visit if row.action in (Action.VIEWED, Action.ASSESSED)}
    for key in map(str, work_up_ids):
        if key not in seen:
            record(user, Action.VIEWED, key)


def listed(user: User, work_up_ids: Iterable[UUID], action: Action = Action.LISTED) -> None:
    """A list, search or export is one event, whose subject holds the id of each work-up that it showed."""
    keys = list(map(str, dict.fromkeys(work_up_ids))) or [EMPTY_LIST]
    AuditEvent.objects.bulk_create(
        AuditEvent(actor=user.username, action=action, subject=" ".join(keys[start : start + IDS_AN_EVENT]))
        for start in range(0, len(keys), IDS_AN_EVENT)
    )


def events(
    *,
    actor: str = "",
    action: str = "",
    subject: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[AuditEvent]:
    account = User.objects.named(actor) if actor else None
    wanted = {"actor": account.username if account else actor, "action": action}
    return AuditEvent.objects.filter(
        between("at", since, until),
        _subject_contains(subject) if subject else Q(),
        **{field: value for field, value in wanted.items() if value},
    )


def _subject_contains(text: str) -> Q:
    """In either case. SQLite knows the case of ASCII letters only, and PostgreSQL goes by its locale."""
    if text.isascii():
        return Q(subject__icontains=text)
    cases = ({each, each.lower(), each.upper(), each.upper().lower()} for each in normalize("NFC", text))
    return Q(subject__regex="".join(f"(?:{'|'.join(map(re.escape, sorted(each)))})" for each in cases))


def export(*, user: User, chosen: QuerySet[AuditEvent]) -> Iterator[tuple[str, str, str, str]]:
    """Rows under EXPORT_HEADER. They are read a page at a time, so a slow download locks nothing."""
    record(user, Action.AUDIT_EXPORTED)

    def rows() -> Iterator[tuple[str, str, str, str]]:
        left = chosen
        while page := list(left.values_list("id", "at", "actor", "action", "subject")[:5000]):
            yield from ((at.isoformat(), actor, action, subject) for _, at, actor, action, subject in page)
            left = chosen.filter(id__lt=page[-1][0])

    return rows()
