"""Making a site ready to use: its data folder, secret key, tables and first model."""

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
        executor = MigrationExecutor(connection)
        if unknown := unknown_migrations(executor):
            raise Unavailable(
                f"The database was written by a newer release of HeartDSS ({unknown[-1]}). Upgrade to open it."
            )
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            _say(f"{'Upgrading' if executor.loader.applied_migrations else 'Creating'} the database.")
            with changing_tables():
                migrate()
        if not DiagnosticModel.objects.exists():
            _say("Training the first model from the bundled patients.")
            from predictor.services import training  # slow to import, and needed only this once

            training.train_bundled()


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
            with _database_lock():
                yield
    except OSError as error:
        raise Unavailable(
            f"Cannot write to the data folder {folder}: {error.strerror}. Set HEARTDSS_DATA_DIR to another."
        ) from error
    except DatabaseError as error:
        raise Unavailable(f"Cannot use the database: {str(error).partition(chr(10))[0]}") from error


@contextmanager
def changing_tables() -> Iterator[None]:
    """One transaction, so that a start or a restore that is cut short leaves the database as it was."""
    with connection.constraint_checks_disabled(), transaction.atomic():  # SQLite needs them in this order
        yield


def migrate(targets: list[tuple[str, str]] | None = None) -> None:
    executor = MigrationExecutor(connection)
    executor.migrate(targets or executor.loader.graph.leaf_nodes())


def unknown_migrations(executor: MigrationExecutor) -> list[str]:
    applied, known = executor.loader.applied_migrations, executor.loader.graph.nodes
    return sorted(name for app, name in applied if app == "predictor" and (app, name) not in known)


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
