"""Enforces each user's quota, keeps a reserve of disk for assessments, and purges deleted rows."""

import shutil
from collections.abc import Iterable

from django.conf import settings
from django.db import connection, models, transaction
from django.db.models import Max, Q, Sum
from django.db.models.functions import Length

from predictor.models import Batch, Blob, Dataset, User
from predictor.services.errors import Conflict, Unavailable

QUOTA_BYTES = 2**30  # of one user's unconfirmed uploads, batch files and batch results
RESERVE_BYTES = 8 * 2**20  # of the disk, which no file may take


def store_file(*, user: User, content: bytes) -> Blob:
    """Stores an upload or batch results, if the user's quota and the disk allow. Call it in a transaction."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)  # so that two uploads are both counted
    if _bytes_held_by(user) + len(content) > QUOTA_BYTES:
        hours = settings.KEEP_UPLOADS.total_seconds() / 3600
        raise Conflict(
            f"Your waiting files and results would pass {QUOTA_BYTES // 2**30} GB. Delete a batch or an "
            f"upload that you no longer need, or wait: each is erased after {hours:g} hours.",
            field="file",
        )
    if connection.vendor == "sqlite":
        # SQLite writes a file twice, to its log and to the database, and needs as much again to erase one.
        largest = Blob.objects.aggregate(size=Max(Length("content")))["size"] or 0
        require_room(2 * len(content) + max(largest, len(content)))
    return Blob.objects.create(content=content)


def require_room(size: int) -> None:
    """Refuses to write `size` bytes in the data folder if that would eat into the reserve."""
    if shutil.disk_usage(settings.DATA_DIR).free < size + RESERVE_BYTES:
        raise Unavailable(
            "The server's disk has no room for this file, so nothing of it was kept. Tell your IT staff.",
            field="file",
        )


def purge_deleted_rows(tables: Iterable[type[models.Model]] = ()) -> None:
    """Removes what SQLite's files still hold of deleted rows. Call it once the deletion is committed.

    SQLite zeroes a deleted row, but its log keeps older copies of the page. About one row in a thousand also
    has a stale copy in the unused part of another page, so each of `tables` is written out afresh.
    """
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    for table in tables:
        name = table._meta.db_table
        with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"CREATE TEMP TABLE kept AS SELECT * FROM {name}")
            cursor.execute(f"DELETE FROM {name}")
            cursor.execute(f"INSERT INTO {name} SELECT * FROM kept")
            cursor.execute("DROP TABLE kept")
    connection.truncate_log()  # type: ignore[attr-defined]


def _bytes_held_by(user: User) -> int:
    batches = Batch.objects.filter(job__user=user)
    held = Blob.objects.filter(
        Q(pk__in=batches.values("upload"))
        | Q(pk__in=batches.values("results"))
        | Q(pk__in=Dataset.objects.filter(created_by=user).values("upload"))
    )
    return held.aggregate(size=Sum(Length("content")))["size"] or 0
