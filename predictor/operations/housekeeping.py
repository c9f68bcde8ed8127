"""Erasing what has expired."""

from contextlib import suppress
from datetime import timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.db import connection
from django.utils import timezone

from predictor import jobs
from predictor.models import Worker
from predictor.services import idempotency
from predictor.services.accounts import record_systems, sessions
from predictor.services.assessment import batches
from predictor.services.datasets import uploads

ABANDONED_AFTER = timedelta(hours=1)  # an upload's temporary file that has not grown since


def tidy() -> None:
    now = timezone.now()
    uploads.expire()
    batches.expire()
    idempotency.expire()
    record_systems.expire()
    sessions.expire()
    AccessAttempt.objects.filter(attempt_time__lt=now - settings.AXES_COOLOFF_TIME).delete()
    Worker.objects.exclude(pk__in=jobs.live_workers()).delete()
    for file in settings.FILE_UPLOAD_TEMP_DIR.glob("*"):  # left by a web process that was killed
        with suppress(FileNotFoundError):  # its upload has just ended
            if file.stat().st_mtime < (now - ABANDONED_AFTER).timestamp():
                file.unlink()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:  # with WAL, an erasure reaches the main file only now
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
