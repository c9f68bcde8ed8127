"""The retention period erases each work-up that nobody has changed for HEARTDSS_KEEP_YEARS."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from predictor.models import AuditMention, WorkUp
from predictor.services.audit import Action
from predictor.services.lifecycle import erasure

YEAR = timedelta(days=365.25)
NOTICE = timedelta(days=30)  # how far ahead the overview looks
AT_A_TIME = 100  # work-ups in one transaction, which holds up assessments
MOST_IN_A_ROUND = 5000  # the sweeper has other work too
# Reading renews nothing, and a work-up holds the time of its last assessment itself.
NOT_COUNTED = (Action.ASSESSED, Action.VIEWED, Action.LISTED, Action.WORK_UPS_EXPORTED, Action.CARD_SHOWN)


def due(*, within: timedelta = timedelta()) -> QuerySet[WorkUp]:
    """Returns the work-ups that have expired, or soon will. Any change renews one; reading does not."""
    if not settings.KEEP_YEARS:
        return WorkUp.objects.none()
    cutoff = _cutoff(min(settings.KEEP_YEARS, 1000) * YEAR) + within
    changes = AuditMention.objects.filter(key=OuterRef("pk"), event__at__gte=cutoff)
    return WorkUp.objects.filter(
        ~Exists(changes.exclude(event__action__in=NOT_COUNTED)), updated_at__lt=cutoff
    )


def expire() -> None:
    keys, tables = list(due().values_list("pk", flat=True)[:MOST_IN_A_ROUND]), set()
    for start in range(0, len(keys), AT_A_TIME):
        tables |= erasure.delete(user=None, chosen=due().filter(pk__in=keys[start : start + AT_A_TIME]))
    if tables:
        erasure.purge(tables)


def _cutoff(period: timedelta) -> datetime:
    """Returns the start of the period, rounded down so that a day's work-ups are erased together."""
    start, step = timezone.now() - period, min(timedelta(days=1), period / 100 + timedelta(seconds=1))
    return start - timedelta(seconds=start.timestamp() % step.total_seconds())
