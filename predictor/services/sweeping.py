"""The sweeper. It stands outside the workers, and puts right what a dead one or a lost message left.

Every write is conditional, so a second sweeper does no harm.
"""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

from axes.models import AccessAttempt
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import Error, connection
from django.utils import timezone

from heartdss.celery import erase_delivered_messages, wake_workers
from predictor.models import Step, Worker
from predictor.models.job import Status
from predictor.services import health, jobs

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
SWEEPS_PER_TIDYING = 60
FIRST_TIDYING = 10  # it imports the file readers, which would slow the web server's start
ABANDONED_AFTER = timedelta(hours=1)  # an upload's temporary file that has not grown since


def run(pulse: Path | None = None) -> None:
    """Never returns."""
    sweeps, failing = 0, set[Callable[[], None]]()
    while True:
        sweeps += 1
        for chore in (sweep, tidy) if sweeps % SWEEPS_PER_TIDYING == FIRST_TIDYING else (sweep,):
            try:
                chore()
                failing.discard(chore)
                if pulse:
                    pulse.touch()
            except Exception as error:
                if chore not in failing:
                    logger.exception("The sweeper could not %s, and will keep trying", chore.__name__)
                failing.add(chore)
                if isinstance(error, Error):
                    connection.close()
        time.sleep(SWEEP_SECONDS)


def sweep() -> None:
    now = timezone.now()
    running = Step.objects.filter(status=Status.RUNNING).select_related("job")
    for step in running.filter(heartbeat_at__lt=now - settings.STALE_AFTER):
        _take_back(step, "its worker stopped, perhaps for lack of memory")
    for step in running.filter(started_at__lt=now - settings.STEP_DEADLINE):
        minutes = settings.STEP_DEADLINE / timedelta(minutes=1)
        _take_back(step, f"it ran past the limit of {minutes:g} minutes")
    if due := jobs.due_steps().count():
        wake_workers(min(due, max(health.live_workers().count(), 1)))


def tidy() -> None:
    from predictor.services import batches, uploads

    now = timezone.now()
    uploads.expire()
    batches.expire()
    Session.objects.filter(expire_date__lt=now).delete()
    AccessAttempt.objects.filter(attempt_time__lt=now - settings.AXES_COOLOFF_TIME).delete()
    Worker.objects.exclude(pk__in=health.live_workers()).delete()
    erase_delivered_messages()
    for file in settings.FILE_UPLOAD_TEMP_DIR.glob("*"):  # left by a web process that was killed
        if file.stat().st_mtime < (now - ABANDONED_AFTER).timestamp():
            file.unlink()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:  # with WAL, an erasure reaches the main file only now
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")


def _take_back(step: Step, reason: str) -> None:
    logger.warning("Taking back %s: %s", step, reason)
    jobs.retry_or_fail(jobs.Claim(step), reason)
