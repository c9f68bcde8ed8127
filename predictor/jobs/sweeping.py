"""A sweep requeues the steps of dead workers, and repeats lost wake-ups. Two may run at once."""

import logging
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from predictor.jobs import broker, queue, workers
from predictor.models import Step
from predictor.models.job import JobStatus

logger = logging.getLogger(__name__)


def sweep() -> None:
    """Requeues each step that has no heartbeat or is overdue, and wakes workers for those that are due."""
    now = timezone.now()
    running = Step.objects.filter(status=JobStatus.RUNNING).select_related("job")
    # A heartbeat that lies in the future dates from before the clock was set back.
    for step in running.exclude(heartbeat_at__range=(now - settings.STALE_AFTER, now + settings.STALE_AFTER)):
        _take_back(step, "its worker stopped, perhaps for lack of memory")
    for step in running.filter(started_at__lt=now - settings.STEP_DEADLINE):
        minutes = settings.STEP_DEADLINE / timedelta(minutes=1)
        _take_back(step, f"it ran past the limit of {minutes:g} minutes")
    if due := queue.due_steps().count():
        broker.wake_workers(min(due, max(workers.live_workers().count(), 1)))


def _take_back(step: Step, reason: str) -> None:
    logger.warning("Taking back %s: %s", step, reason)
    queue.retry_or_fail(queue.Claim(step), reason)
