"""Writes and searches the append-only audit trail."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any
from unicodedata import normalize
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from predictor.models import AuditEvent, AuditMention, User
from predictor.models.inserts import insert
from predictor.services.date_ranges import between

Action = AuditEvent.Action
EXPORT_HEADER = ("time", "user", "action", "subject")
ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
VISIT_LASTS = timedelta(minutes=10)
IDS_AN_EVENT = 500  # so that an exported subject fits a spreadsheet's cell


@transaction.atomic(savepoint=False)
def record(user: User | None, action: Action, subject: object = "") -> None:
    """Adds an event. With no user, it is the server's own. The subject must hold no patient's data."""
    event = AuditEvent(actor=user.username if user else "", action=action, subject=str(subject))
    insert(event)
    mentions = [AuditMention(event_id=event.pk, key=UUID(key)) for key in ID.findall(event.subject)]
    if len(mentions) == 1:  # as for every assessment, where this way is quicker
        insert(*mentions)
    else:
        AuditMention.objects.bulk_create(mentions)


def naming(ids: Iterable[UUID | str]) -> Q:
    """Returns a filter for the events whose subject holds any of these ids."""
    return Q(pk__in=AuditMention.objects.filter(key__in=ids).values("event"))


def viewed(user: User, work_up_ids: Iterable[UUID]) -> None:
    """Records a view of each work-up, once for each visit. Making the assessment begins a visit too."""
    now = timezone.now()
    recent = AuditEvent.objects.filter(actor=user.username, at__range=(now - VISIT_LASTS, now))
    signed_in = max(recent.filter(action=Action.SIGNED_IN).order_by().values_list("pk", flat=True), default=0)
    visit = recent.filter(action__in=(Action.VIEWED, Action.ASSESSED), pk__gt=signed_in)
    for key in work_up_ids:
        if not visit.filter(naming([key])).exists():
            record(user, Action.VIEWED, key)


def listed(user: User, work_up_ids: Iterable[UUID], action: Action = Action.LISTED) -> None:
    """Records which work-ups a list or an export showed, leaving out those recorded for this user today."""
    keys, now = list(dict.fromkeys(work_up_ids)), timezone.localtime()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    earlier = AuditEvent.objects.filter(action=action, actor=user.username, at__range=(midnight, now))
    if today := set(earlier.order_by().values_list("pk", flat=True)):
        mentions = AuditMention.objects.filter(key__in=keys, event__gte=min(today))
        seen = {key for key, event in mentions.values_list("key", "event") if event in today}
        keys = [key for key in keys if key not in seen]
    for start in range(0, len(keys), IDS_AN_EVENT):
        record(user, action, " ".join(map(str, keys[start : start + IDS_AN_EVENT])))


@dataclass(frozen=True)
class Listing:
    """A listing gives a paginator work-ups, or rows that belong to them, and audits each page it gives."""

    user: User
    rows: Any  # a QuerySet, or anything else that has a length and can be sliced

    def __len__(self) -> int:
        return self.rows.count() if isinstance(self.rows, QuerySet) else len(self.rows)

    def __getitem__(self, page: slice) -> list[Any]:
        shown = list(self.rows[page])
        listed(self.user, [getattr(row, "work_up_id", row.pk) for row in shown])
        return shown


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
    """Matches whatever the case. SQLite folds only ASCII letters, and PostgreSQL goes by its locale."""
    if text.isascii():
        return Q(subject__icontains=text)
    cases = ({each, each.lower(), each.upper(), each.upper().lower()} for each in normalize("NFC", text))
    return Q(subject__regex="".join(f"(?:{'|'.join(map(re.escape, sorted(each)))})" for each in cases))


def export(*, user: User, chosen: QuerySet[AuditEvent]) -> Iterator[tuple[str, str, str, str]]:
    """Returns rows for EXPORT_HEADER. They are read a page at a time, so a slow download locks nothing."""
    record(user, Action.AUDIT_EXPORTED)

    def rows() -> Iterator[tuple[str, str, str, str]]:
        left = chosen
        while page := list(left.values_list("id", "at", "actor", "action", "subject")[:5000]):
            yield from ((at.isoformat(), actor, action, subject) for _, at, actor, action, subject in page)
            left = chosen.filter(id__lt=page[-1][0])

    return rows()
