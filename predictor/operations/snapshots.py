"""Reading every table as it stood at one moment, for as long as that takes, without holding up a writer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import connection, models, transaction

from predictor.models import AuditEvent, Blob, Prediction

# A row of these never changes, and is never given an earlier one's place. Only a blob can be erased.
GROWING = (AuditEvent, Blob, Prediction)


@contextmanager
def frozen(tables: Sequence[type[models.Model]]) -> Iterator[int]:
    """Inside it, queries see that moment. It gives the number of blobs then, as one may go meanwhile."""
    with _postgresql() if connection.vendor == "postgresql" else _sqlite(tables) as blobs:
        yield blobs


@contextmanager
def _postgresql() -> Iterator[int]:
    with transaction.atomic(durable=True), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")  # the backup's disk may be slow
        yield Blob.objects.count()


@contextmanager
def _sqlite(tables: Sequence[type[models.Model]]) -> Iterator[int]:
    """Without WAL a reader blocks every writer, so the transaction lasts only while the small tables are
    copied and the large ones' ends are noted. Temporary tables and views then hide the real ones by name.
    """
    copied = [table._meta for table in tables if table not in GROWING]
    viewed = [table._meta.db_table for table in GROWING]
    with connection.cursor() as cursor:
        with transaction.atomic():
            for table in copied:
                cursor.execute(f"CREATE TEMP TABLE {table.db_table} AS SELECT * FROM main.{table.db_table}")
            for name in viewed:
                (end,) = cursor.execute(f"SELECT coalesce(max(rowid), 0) FROM main.{name}").fetchone()
                # The plus keeps SQLite from sorting the whole range, in place of using the primary key.
                cursor.execute(f"CREATE TEMP VIEW {name} AS SELECT * FROM main.{name} WHERE +rowid <= {end}")
            blobs = Blob.objects.count()
        try:
            for table in copied:
                cursor.execute(
                    f"CREATE INDEX temp.{table.db_table}_key ON {table.db_table}({table.pk.column})"
                )
            yield blobs
        finally:
            for table in copied:
                cursor.execute(f"DROP TABLE temp.{table.db_table}")
            for name in viewed:
                cursor.execute(f"DROP VIEW temp.{name}")
