"""Preparing a site creates or upgrades its tables, and trains its first model."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import DatabaseError, OperationalError, connection, transaction
from django.db.migrations.recorder import MigrationRecorder

from predictor.models import DiagnosticModel
from predictor.operations import data_folder, sequences, upgrade_copies
from predictor.services import storage
from predictor.services.errors import Conflict, Unavailable
from predictor.services.upgrades import upgraded_datasets

ADVISORY_LOCK = 0x4845415254  # any number that all of a site's processes agree on
IDLE_LIMIT = "idle_in_transaction_session_timeout"
WATCH_SECONDS = 2  # every process of a running site queries its tables more often than this


def prepare(*, may_upgrade: bool = False) -> None:
    """Creates whatever the site still lacks. Any number of processes may call it at once.

    The database of an earlier release is refused unless `may_upgrade`, because that release could never open
    it again.
    """
    with exclusive_access():
        if _has_unapplied_migrations():
            if not installed():
                _create()
            elif may_upgrade:
                _upgrade()
            else:
                raise Unavailable(
                    "This site is from an earlier release of HeartDSS, and nothing was changed. Use that "
                    "release's command. To upgrade, take a backup, stop the site and run: heartdss prepare"
                )
        if connection.vendor == "postgresql":
            _limit_idle_transactions()
        else:
            connection.cursor().execute("PRAGMA journal_mode = WAL")  # which the file remembers
        if not DiagnosticModel.objects.exists():
            _say("Training the first model from the bundled patients.")
            from predictor.services.lifecycle import first_model

            first_model.train()
        upgraded_datasets.screen_all()  # first, so that no successor learns from an identifier
        if _models_await_upgrade():
            from predictor.services.upgrades import successors  # which is slow to import

            successors.make_all(_say)


def ready() -> bool:
    """Returns False while `prepare` has anything slow to do."""
    with exclusive_access():
        if _has_unapplied_migrations():
            return False
        return DiagnosticModel.objects.exists() and not _models_await_upgrade()


def exists() -> bool:
    """Returns whether there is a site, without making a data folder or a database file."""
    absent = connection.vendor == "sqlite" and not os.access(settings.DATABASE_FILE, os.R_OK)
    with database_errors():
        return not absent and installed()


def installed() -> bool:
    """Returns whether the database has the site's tables, from any release."""
    return DiagnosticModel._meta.db_table in connection.introspection.table_names()


def last_migration() -> str:
    """Returns the name of the last of `predictor`'s migrations that the database has had."""
    return max(name for app, name in _applied_migrations() if app == "predictor")


def running() -> bool:
    """Returns whether a process of any release is serving this site."""
    if data_folder.in_use():
        return True
    if connection.vendor != "postgresql":
        return False
    # Its processes may be on other machines, so this watches for their queries.
    time.sleep(WATCH_SECONDS)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND usename = session_user "
            "AND query_start > now() - make_interval(secs => %s) AND query NOT LIKE '%%pg_stat_activity%%' "
            "AND query LIKE '%%predictor\\_%%'",
            [WATCH_SECONDS],
        )
        return cursor.fetchone() is not None


@contextmanager
def exclusive_access() -> Iterator[None]:
    """Keeps every other process of the site from preparing or restoring it meanwhile."""
    with data_folder.locked(), database_errors(), _database_lock():
        yield


@contextmanager
def changing_tables() -> Iterator[None]:
    """Opens one transaction, so that an upgrade or a restore that is cut short changes nothing."""
    with connection.constraint_checks_disabled(), transaction.atomic():  # SQLite needs them in this order
        if connection.vendor == "postgresql":  # a data migration may calculate for long between statements
            connection.cursor().execute(f"SET LOCAL {IDLE_LIMIT} = 0")
        yield


def migrate(targets: list[tuple[str, str]] | None = None) -> None:
    """Applies the migrations up to `targets`, or all of them."""
    from django.db.migrations.executor import MigrationExecutor

    def after_each(action: str, *_: object) -> None:
        # PostgreSQL alters no table that has checks pending from the rows that an earlier migration wrote.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, after_each)
    executor.migrate(targets or executor.loader.graph.leaf_nodes())


def drop_tables() -> None:
    """Drops the site's tables, whichever release made them. Call it inside `changing_tables`."""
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


def compact() -> None:
    """Rewrites a SQLite file without its free pages, and makes it shrink by itself from then on."""
    if connection.vendor != "sqlite":
        return
    folder = str(settings.FILE_UPLOAD_TEMP_DIR).replace("'", "''")
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA auto_vacuum = FULL")
        # The working copy is as large as the database and holds patients, so it goes in the data folder.
        cursor.execute("PRAGMA temp_store = FILE")
        cursor.execute(f"PRAGMA temp_store_directory = '{folder}'")
        with suppress(OperationalError):  # with too little room the site still works, but does not shrink
            cursor.execute("VACUUM")
        cursor.execute("PRAGMA temp_store = MEMORY")
    storage.purge_deleted_rows()


@contextmanager
def database_errors() -> Iterator[None]:
    """Turns a failure of the database into a refusal of one line."""
    try:
        with connection.wrap_database_errors:
            yield
    except DatabaseError as error:
        first_line, *_ = str(error).split("\n")
        raise Unavailable(f"Cannot use the database: {first_line}") from error


def _create() -> None:
    _say("Creating the database.")
    compact()
    with changing_tables():
        migrate()


def _upgrade() -> None:
    """Migrates a stopped site in one transaction, after keeping a copy if it is on SQLite."""
    if running():
        raise Conflict("An earlier release of HeartDSS is running this site. Stop it before you upgrade.")
    if connection.vendor == "sqlite":
        _say(
            f"A copy of the site as it was is in {upgrade_copies.make()}. The earlier release can open it as "
            f"its data folder. It holds patients, so it is removed after {upgrade_copies.KEPT_FOR.days} days."
        )
    _say("Upgrading the database.")
    with changing_tables():
        last_ids = sequences.last_ids()
        migrate()
        sequences.advance_to(last_ids)
    compact()


def _models_await_upgrade() -> bool:
    return DiagnosticModel.objects.filter(awaits_upgrade=True).exists()


def _has_unapplied_migrations() -> bool:
    return bool(_known_migrations() - _applied_migrations())


def _known_migrations() -> set[tuple[str, str]]:
    """Returns them by their file names, since importing them would slow every command."""
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path).glob("migrations/[0-9]*.py")
    }


def _applied_migrations() -> set[tuple[str, str]]:
    applied = set(MigrationRecorder(connection).applied_migrations())
    if any(app == "predictor" for app, _ in applied - _known_migrations()):
        raise Unavailable("The database is from a newer release of HeartDSS. Use that release.")
    return applied


@contextmanager
def _database_lock() -> Iterator[None]:
    """Holds a lock in PostgreSQL, for processes that share its server but no folder.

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
    """Makes PostgreSQL end the transaction of a frozen process, which would hold its rows for ever.

    The limit is set on the role, in this database, because PgBouncer refuses it as a connection option.
    """
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_database(), current_setting(%s)", [IDLE_LIMIT])
        database, limit = cursor.fetchone()
        if limit == "0":
            name = connection.ops.quote_name(database)
            cursor.execute(f"ALTER ROLE SESSION_USER IN DATABASE {name} SET {IDLE_LIMIT} = '60s'")


def _say(progress: str) -> None:
    sys.stderr.write(f"{progress}\n")
