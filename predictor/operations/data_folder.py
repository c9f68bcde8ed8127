"""The data folder is created private, and holds the locks that a site's processes share."""

import fcntl
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from filelock import FileLock

from predictor.services.errors import Unavailable


@contextmanager
def locked() -> Iterator[None]:
    """Gives the site its folder, files and secret, and keeps other processes from preparing it meanwhile."""
    folder = settings.DATA_DIR
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder that holds other things is not ours to close. Each file of ours is private by itself.
        if not any(folder.iterdir()) and folder.stat().st_mode & 0o077:
            folder.chmod(0o700)
        with FileLock(folder / "prepare.lock", mode=0o600):
            _create_files()
            yield
    except OSError as error:
        raise Unavailable(
            f"Cannot write to the data folder {folder}: {error.strerror}. Set HEARTDSS_DATA_DIR to another."
        ) from error


@contextmanager
def being_used() -> Iterator[None]:
    """Marks the site as running. A web server, a worker or a sweeper holds this for as long as it lives."""
    with _serving_lock(fcntl.LOCK_SH):
        yield


def in_use() -> bool:
    """Returns whether a running process has marked the folder with `being_used`."""
    try:
        with _serving_lock(fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


@contextmanager
def _serving_lock(mode: int) -> Iterator[None]:
    path = settings.DATA_DIR / "serving.lock"  # earlier releases lock the same name
    path.touch(mode=0o600)
    with path.open("r+b") as file:
        fcntl.flock(file, mode)
        yield


def _create_files() -> None:
    settings.FILE_UPLOAD_TEMP_DIR.mkdir(mode=0o700, exist_ok=True)
    if connection.vendor == "sqlite":
        settings.DATABASE_FILE.touch(mode=0o600)
    if not settings.GIVEN_SECRET_KEY:
        file = settings.SECRET_KEY_FILE
        file.touch(mode=0o600)
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(48))
