"""The append-only audit trail."""

from collections.abc import Iterator
from datetime import date

from django.db.models import QuerySet

from predictor.models import AuditEvent, User
from predictor.services.periods import between

Action = AuditEvent.Action
EXPORT_HEADER = ("time", "user", "action", "subject")


def record(user: User | None, action: Action, subject: object = "") -> None:
    AuditEvent.objects.create(actor=user.username if user else "", action=action, subject=str(subject))


def events(
    *,
    actor: str = "",
    action: str = "",
    subject: str = "",
    since: date | None = None,
    until: date | None = None,
) -> QuerySet[AuditEvent]:
    wanted = {"actor__iexact": actor, "action": action, "subject__icontains": subject}
    return AuditEvent.objects.filter(
        between("at", since, until), **{lookup: value for lookup, value in wanted.items() if value}
    )


def export(*, user: User, chosen: QuerySet[AuditEvent]) -> Iterator[tuple[str, str, str, str]]:
    """Rows under EXPORT_HEADER. They are read a page at a time, so a slow download locks nothing."""
    record(user, Action.AUDIT_EXPORTED)

    def rows() -> Iterator[tuple[str, str, str, str]]:
        left = chosen
        while page := list(left.values_list("id", "at", "actor", "action", "subject")[:5000]):
            yield from ((at.isoformat(), actor, action, subject) for _, at, actor, action, subject in page)
            left = chosen.filter(id__lt=page[-1][0])

    return rows()
