"""Making a site ready to use: its tables and its first model."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from predictor.models import DiagnosticModel
from predictor.operations import data_folder
from predictor.services.errors import Unavailable
from predictor.services.upgrades import obsolete_versions

ADVISORY_LOCK = 0x4845415254  # any number that all of a site's processes agree on
IDLE_LIMIT = "idle_in_transaction_session_timeout"


def prepare() -> None:
    """Does whatever is still to be done. Any number of processes may call it at once."""
    with alone():
        if _behind():
            _say(f"{'Upgrading' if installed() else 'Creating'} the database.")
            with changing_tables():
                migrate()
        if connection.vendor == "postgresql":
            _limit_idle_transactions()
        if not DiagnosticModel.objects.exists():
            _say("Training the first model from the bundled patients.")
            from predictor.services.lifecycle import first_model

            first_model.train()
        obsolete_versions.make_all(_say)


def ready() -> bool:
    """False while `prepare` has anything slow to do."""
    with alone():
        return not _behind() and DiagnosticModel.objects.exists() and not obsolete_versions.awaited()


def require_current() -> None:
    """For a backup, which must not make a site where there is none, nor upgrade the one it is to keep."""
    with database_errors(), _database_lock():
        if not exists():
            raise Unavailable("There is no site here. Check HEARTDSS_DATA_DIR and DATABASE_URL.")
        if _behind():
            raise Unavailable(
                "The database is from an earlier release. Use that one, or run: heartdss prepare"
            )


def exists() -> bool:
    """Asks without making a data folder or a database file."""
    absent = connection.vendor == "sqlite" and not os.access(settings.DATABASE_FILE, os.R_OK)
    with database_errors():
        return not absent and installed()


def installed() -> bool:
    return DiagnosticModel._meta.db_table in connection.introspection.table_names()


@contextmanager
def alone() -> Iterator[None]:
    """Keeps every other process of the site from preparing it meanwhile."""
    with data_folder.locked(), database_errors(), _database_lock():
        yield


@contextmanager
def changing_tables() -> Iterator[None]:
    """One transaction, so that a start or a restore that is cut short leaves the database as it was."""
    with connection.constraint_checks_disabled(), transaction.atomic():  # SQLite needs them in this order
        if connection.vendor == "postgresql":  # a data migration may calculate for long between statements
            connection.cursor().execute(f"SET LOCAL {IDLE_LIMIT} = 0")
        yield


def migrate(targets: list[tuple[str, str]] | None = None) -> None:
    from django.db.migrations.executor import MigrationExecutor

    def after_each(action: str, *_: object) -> None:
        # PostgreSQL alters no table that has checks pending from the rows that an earlier migration wrote.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, after_each)
    executor.migrate(targets or executor.loader.graph.leaf_nodes())


def drop_tables() -> None:
    """Of whichever release made them. Call it while changing tables."""
    known = {MigrationRecorder.Migration._meta.db_table, *connection.introspection.django_table_names()}
    ours = [
        name
        for name in connection.introspection.table_names()
        if name in known or name.startswith("predictor_")
    ]
    with connection.schema_editor() as editor, connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(
                "SELECT DISTINCT tgfoid::regprocedure::text FROM pg_trigger "
                "WHERE NOT tgisinternal AND tgrelid = ANY(%s::regclass[])",
                [ours],
            )
            for (function,) in cursor.fetchall():
                editor.execute(f"DROP FUNCTION {function} CASCADE")
        for name in ours:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(name)})


@contextmanager
def database_errors() -> Iterator[None]:
    try:
        with connection.wrap_database_errors:
            yield
    except DatabaseError as error:
        first_line, *_ = str(error).split("\n")
        raise Unavailable(f"Cannot use the database: {first_line}") from error


def _behind() -> bool:
    """Judged by the migrations' file names, since importing them would slow every command."""
    known = {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path).glob("migrations/[0-9]*.py")
    }
    applied = set(MigrationRecorder(connection).applied_migrations())
    if any(app == "predictor" for app, _ in applied - known):
        raise Unavailable("The database is from a newer release of HeartDSS. Upgrade to open it.")
    return bool(known - applied)


@contextmanager
def _database_lock() -> Iterator[None]:
    """Containers share a PostgreSQL server but no folder.

    The lock is a transaction's, since through PgBouncer a session's would stay with some other client. Its
    connection is made outside the pool, which would report a wrong password or host only as a timeout.
    """
    if connection.vendor != "postgresql":
        yield
        return
    import psycopg

    with psycopg.connect(**connection.get_connection_params()) as holder:
        holder.execute(f"SET LOCAL {IDLE_LIMIT} = 0")
        holder.execute("SELECT pg_advisory_xact_lock(%s)", [ADVISORY_LOCK])
        yield


def _limit_idle_transactions() -> None:
    """A process that froze inside a transaction would otherwise hold its rows for ever.

    It is set on the role, in this database, because PgBouncer refuses it as an option of the connection.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_database(), current_setting(%s)", [IDLE_LIMIT])
        database, limit = cursor.fetchone()
        if limit == "0":
            name = connection.ops.quote_name(database)
            cursor.execute(f"ALTER ROLE SESSION_USER IN DATABASE {name} SET {IDLE_LIMIT} = '60s'")


def _say(progress: str) -> None:
    sys.stderr.write(f"{progress}\n")
