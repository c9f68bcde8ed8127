"""Making a site ready to use: its data folder, secret key, tables and first model."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from predictor.models import DiagnosticModel
from predictor.services.errors import Unavailable

ADVISORY_LOCK = 0x4845415254  # any number that all of a site's processes agree on


def prepare() -> None:
    """Does whatever is still to be done. Any number of processes may call it at once."""
    with alone():
        if _behind():
            _say(f"{'Upgrading' if installed() else 'Creating'} the database.")
            with changing_tables():
                migrate()
        if not DiagnosticModel.objects.exists():
            _say("Training the first model from the bundled patients.")
            from predictor.services import training  # slow to import, and needed only this once

            training.train_bundled()


def require_current() -> None:
    """For a backup, which must not make a site where there is none, nor upgrade the one it is to keep."""
    absent = connection.vendor == "sqlite" and not os.access(settings.DATABASE_FILE, os.R_OK)
    with database_errors():
        if absent or not installed():
            raise Unavailable("There is no site here. Check HEARTDSS_DATA_DIR and DATABASE_URL.")
        if _behind():
            raise Unavailable(
                "The database is from an earlier release. Use that one, or run: heartdss prepare"
            )


def installed() -> bool:
    return DiagnosticModel._meta.db_table in connection.introspection.table_names()


@contextmanager
def alone() -> Iterator[None]:
    """Gives the site its folder and secret, and keeps other processes from preparing it meanwhile."""
    folder = settings.DATA_DIR
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that holds other things is not ours to close. Each file of ours is private by itself.
        if not any(folder.iterdir()) and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        with FileLock(folder / "prepare.lock", mode=0o600):
            _furnish()
            with database_errors(), _database_lock():
                yield
    except OSError as error:
        raise Unavailable(
            f"Cannot write to the data folder {folder}: {error.strerror}. Set HEARTDSS_DATA_DIR to another."
        ) from error


@contextmanager
def changing_tables() -> Iterator[None]:
    """One transaction, so that a start or a restore that is cut short leaves the database as it was."""
    with connection.constraint_checks_disabled(), transaction.atomic():  # SQLite needs them in this order
        yield


def migrate(targets: list[tuple[str, str]] | None = None) -> None:
    executor = MigrationExecutor(connection)
    executor.migrate(targets or executor.loader.graph.leaf_nodes())


def _behind() -> bool:
    executor = MigrationExecutor(connection)
    applied, graph = executor.loader.applied_migrations, executor.loader.graph
    if any(app == "predictor" and (app, name) not in graph.nodes for app, name in applied):
        raise Unavailable("The database is from a newer release of HeartDSS. Upgrade to open it.")
    return bool(executor.migration_plan(graph.leaf_nodes()))


@contextmanager
def database_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        first_line, *_ = str(error).split("\n")
        raise Unavailable(f"Cannot use the database: {first_line}") from error


def _furnish() -> None:
    settings.FILE_UPLOAD_TEMP_DIR.mkdir(mode=0o700, exist_ok=True)
    files = [] if settings.REDIS_URL else [settings.QUEUE_FILE]
    if connection.vendor == "sqlite":
        files.append(settings.DATABASE_FILE)
    for file in files:
        file.touch(mode=0o600)
    if not settings.GIVEN_SECRET_KEY:
        file = settings.SECRET_KEY_FILE
        file.touch(mode=0o600)
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(48))
        settings.SECRET_KEY = file.read_text()


@contextmanager
def _database_lock() -> Iterator[None]:
    """Containers share a PostgreSQL server but no folder."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])


def _say(progress: str) -> None:
    sys.stderr.write(f"{progress}\n")
