"""Each of the sweeper's chores erases something that has expired."""

from contextlib import suppress
from datetime import timedelta

from axes.models import AccessAttempt
from django.conf import settings
from django.utils import timezone

from predictor.jobs import workers
from predictor.operations import upgrade_copies
from predictor.services import idempotency, storage
from predictor.services.accounts import record_systems, sessions
from predictor.services.assessment import batches
from predictor.services.datasets import uploads
from predictor.services.lifecycle import retention

ABANDONED_AFTER = timedelta(hours=1)  # for an upload's temporary file that has stopped growing


def remove_abandoned_files() -> None:
    """Removes the temporary files of uploads whose web process was killed."""
    for file in settings.FILE_UPLOAD_TEMP_DIR.glob("*"):
        with suppress(FileNotFoundError):  # its upload has just ended
            if file.stat().st_mtime < (timezone.now() - ABANDONED_AFTER).timestamp():
                file.unlink()


def expire_lockouts() -> None:
    AccessAttempt.objects.filter(attempt_time__lt=timezone.now() - settings.AXES_COOLOFF_TIME).delete()


# The first two need no database, so they can free a disk that is too full for the rest.
CHORES = (
    remove_abandoned_files,
    upgrade_copies.expire,
    uploads.expire,
    batches.expire,
    retention.expire,
    idempotency.expire,
    record_systems.expire,
    sessions.expire,
    expire_lockouts,
    workers.forget_absent,
    storage.purge_deleted_rows,
)
