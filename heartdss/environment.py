"""Reading the settings that an operator gives, so that a wrong one is named in one line."""

import hashlib
import math
import os
import sqlite3
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

FIRST_SQLITE_WITH_SAFE_WAL = (3, 51, 3)  # earlier ones have a rare race that corrupts the database


def text(name: str, default: str = "") -> str:
    """An empty variable counts as unset, which is how Compose passes on one that was not given."""
    return os.environ.get(name, "").strip() or default


def number(name: str, default: float) -> float:
    try:
        value = float(text(name) or default)
    except ValueError:
        value = math.nan
    if not 0 < value < 1e9:
        raise ImproperlyConfigured(f"{name} must be a number above 0.")
    return value


def count(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or not int(value):
        raise ImproperlyConfigured(f"{name} must be a whole number above 0.")
    return int(value)


def address(name: str, *schemes: str) -> str:
    """The message leaves the value out, as it may hold a password."""
    value = text(name)
    try:
        parts = urlsplit(value)
        sound = parts.scheme in schemes and parts.port != 0
    except ValueError:
        sound = False
    if value and not sound:
        raise ImproperlyConfigured(f"{name} must be an address that starts with {schemes[0]}://.")
    return value


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(text(name)).key if text(name) else "UTC"
    except (KeyError, ValueError, OSError):
        raise ImproperlyConfigured(f"{name} must name a time zone, such as Europe/London.") from None


def database(embedded: Path) -> dict[str, Any]:
    if url := address("DATABASE_URL", "postgres", "postgresql"):
        server = environ.Env.db_url_config(url)
        # A process that froze inside a transaction would otherwise hold its rows for ever.
        options = {"connect_timeout": 3, "options": "-c idle_in_transaction_session_timeout=60s"}
        options |= server.get("OPTIONS", {})
        return {**server, "OPTIONS": options, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    pragmas = {
        "journal_mode": "WAL" if sqlite3.sqlite_version_info >= FIRST_SQLITE_WITH_SAFE_WAL else "TRUNCATE",
        "synchronous": "FULL",
        # Erased uploads and cases would otherwise stay in free pages, in the journal or in temporary files.
        "secure_delete": "ON",
        "journal_size_limit": 0,
        "temp_store": "MEMORY",
    }
    return {
        "ENGINE": "heartdss.runtime.queued_sqlite" if os.name == "posix" else "django.db.backends.sqlite3",
        "NAME": embedded,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": ";".join(f"PRAGMA {name}={value}" for name, value in pragmas.items()),
        },
    }


def place_caches(kernel_sources: Path) -> None:
    """Compiled kernels and font lists hold nothing of a site's, so all of a user's sites share them.

    Numba notices a change only in a function's own file, so the folder is named after all their contents.
    """
    cache = platformdirs.user_cache_path("heartdss")
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(kernel_sources.rglob("*.py"))))).hexdigest()
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache / "numba" / digest[:16]))
    os.environ.setdefault("MPLCONFIGDIR", str(cache / "matplotlib"))
