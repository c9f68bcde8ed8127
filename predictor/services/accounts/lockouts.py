"""Lists and lifts lockouts. django-axes counts the wrong passwords, by name and address."""

from dataclasses import dataclass
from datetime import datetime

from axes.models import AccessAttempt
from django.conf import settings
from django.db import transaction
from django.db.models import Max, Sum
from django.utils import timezone

from predictor.models import User
from predictor.services import audit
from predictor.services.audit import Action


@dataclass(frozen=True)
class Lockout:
    username: str
    address: str | None
    until: datetime  # at the latest


def in_force() -> list[Lockout]:
    recent = AccessAttempt.objects.filter(attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME)
    counted = recent.values_list("username", "ip_address").annotate(
        failures=Sum("failures_since_start"), last=Max("attempt_time")
    )
    return [
        Lockout(username, address, last + settings.AXES_COOLOFF_TIME)
        for username, address, _, last in counted.filter(failures__gte=settings.AXES_FAILURE_LIMIT)
    ]


def for_user(account: User) -> list[Lockout]:
    return [lockout for lockout in in_force() if lockout.username == account.username]


@transaction.atomic
def lift(*, user: User | None, account: User) -> None:
    if for_user(account):
        audit.record(user, Action.LOCKOUT_LIFTED, account.username)
    AccessAttempt.objects.filter(username=account.username).delete()
