"""Copies a SQLite site, before an upgrade, into a folder that the earlier release can open."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from predictor.services.errors import Unavailable

PREFIX = "before-upgrade-"
KEPT_FOR = timedelta(days=14)


def make() -> Path:
    """Copies the database and the secret key into a new folder inside the data folder, and returns it."""
    folder = settings.DATA_DIR / f"{PREFIX}{timezone.localtime():%Y-%m-%d-%H%M%S}"
    partial = folder / "partial"  # so that a copy which was cut short cannot be taken for a whole one
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        partial.touch(mode=0o600)
        with closing(sqlite3.connect(partial)) as copy:
            connection.connection.backup(copy)
        if settings.SECRET_KEY_FILE.exists():
            shutil.copy(settings.SECRET_KEY_FILE, folder)
        partial.replace(folder / settings.DATABASE_FILE.name)
    except (OSError, sqlite3.Error) as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise Unavailable(
            f"Cannot keep a copy of the database in {folder}, so nothing was upgraded: {error}"
        ) from error
    return folder


def existing() -> dict[Path, datetime]:
    """Returns each copy with the time at which it expires. One that someone has put to use lasts longer."""
    return {
        folder: datetime.fromtimestamp(max(_modified(folder)), UTC) + KEPT_FOR
        for folder in sorted(settings.DATA_DIR.glob(f"{PREFIX}*/"))
    }


def expire() -> None:
    for folder, expires_at in existing().items():
        if expires_at < timezone.now():
            shutil.rmtree(folder)


def _modified(folder: Path) -> list[float]:
    return [path.stat().st_mtime for path in list(folder.iterdir()) or [folder]]
