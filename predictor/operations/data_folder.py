"""The site's folder: making it, keeping it private, and the locks that its processes share."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from filelock import FileLock

from predictor.services.errors import Conflict, Unavailable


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
            _furnish()
            yield
    except OSError as error:
        raise Unavailable(
            f"Cannot write to the data folder {folder}: {error.strerror}. Set HEARTDSS_DATA_DIR to another."
        ) from error


@contextmanager
def being_served() -> Iterator[None]:
    """Held by each web server for as long as it runs."""
    with locked():
        pass
    with _serving_lock(shared=True):
        yield


def require_not_served() -> None:
    try:
        with _serving_lock(shared=False):
            pass
    except BlockingIOError:
        raise Conflict("This site is running. Stop it first.") from None


@contextmanager
def _serving_lock(*, shared: bool) -> Iterator[None]:
    if sys.platform == "win32":  # which has no shared locks
        yield
        return
    import fcntl

    path = settings.DATA_DIR / "serving.lock"
    path.touch(mode=0o600)
    with path.open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def _furnish() -> None:
    settings.FILE_UPLOAD_TEMP_DIR.mkdir(mode=0o700, exist_ok=True)
    if connection.vendor == "sqlite":
        settings.DATABASE_FILE.touch(mode=0o600)
    if not settings.GIVEN_SECRET_KEY:
        file = settings.SECRET_KEY_FILE
        file.touch(mode=0o600)
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(48))
