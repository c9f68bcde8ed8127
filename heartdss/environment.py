"""Reads the operator's environment variables, and names a wrong one in one line."""

import atexit
import hashlib
import math
import os
import shutil
import ssl
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit
from zoneinfo import ZoneInfo

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

CONNECT_SECONDS = 3


def text(name: str, default: str = "") -> str:
    """Returns the variable's value. An empty one counts as unset, since Compose passes those on."""
    return os.environ.get(name, "").strip() or default


def number(name: str, default: float) -> float:
    """Returns the variable as a number above 0."""
    try:
        value = float(text(name) or default)
    except ValueError:
        value = math.nan
    if not 0 < value < 1e9:
        raise ImproperlyConfigured(f"{name} must be a number above 0.")
    return value


def count(name: str, default: int) -> int:
    """Returns the variable as a whole number above 0."""
    value = text(name, str(default))
    if not value.isdecimal() or not int(value):
        raise ImproperlyConfigured(f"{name} must be a whole number above 0.")
    return int(value)


def address(name: str, *schemes: str) -> str:
    """Returns a URL with one of the schemes. The error leaves the value out, as it may hold a password."""
    value = text(name)
    try:
        parts = urlsplit(value)
        sound = parts.scheme in schemes and parts.port != 0
    except ValueError:
        sound = False
    if value and not sound:
        raise ImproperlyConfigured(f"{name} must be an address that starts with {schemes[0]}://.")
    return value


def site_address(name: str) -> str:
    """Returns the address that users type, which must be a host name and perhaps a port."""
    parts = urlsplit(address(name, "https", "http"))
    if parts.scheme and (not parts.hostname or parts.path.strip("/") or parts.query or parts.fragment):
        raise ImproperlyConfigured(
            f"{name} must have no path, as in https://heart.hospital.example. "
            "HeartDSS needs a host name of its own."
        )
    return parts._replace(path="").geturl()


def redis_address(name: str) -> str:
    """Returns the Redis URL, asking for the certificate check that kombu would otherwise skip."""
    value = address(name, "redis", "rediss")
    if (parts := urlsplit(value)).scheme != "rediss":
        return value
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query))
    return parts._replace(query=urlencode(options)).geturl()


def generated_secret(file: Path) -> str:
    """Returns the secret key lazily, since a site's first start writes it after the settings have loaded."""

    @cache
    def read() -> str:
        if not (secret := os.access(file, os.R_OK) and file.read_text()):
            raise ImproperlyConfigured(f"Cannot read {file}. Run: heartdss prepare")
        return secret

    return lazy(read, str)()


def certificates_file(name: str) -> str:
    """Reads the path of a PEM file of certificate authorities, and checks that it holds at least one."""
    try:
        if path := text(name):
            ssl.create_default_context(cafile=path)
    except OSError:
        raise ImproperlyConfigured(f"{name} must name a readable file of PEM certificates.") from None
    return path


def time_zone(name: str) -> str:
    try:
        return ZoneInfo(text(name)).key if text(name) else "UTC"
    except (KeyError, ValueError, OSError):
        raise ImproperlyConfigured(f"{name} must name a time zone, such as Europe/London.") from None


def database(embedded: Path, *, most_connections: int) -> dict[str, object]:
    """Returns Django's settings for the server at DATABASE_URL, or else for the SQLite file `embedded`."""
    if url := address("DATABASE_URL", "postgres", "postgresql"):
        server = environ.Env.db_url_config(url)
        pool = {
            "min_size": 0,
            "max_size": most_connections,
            "max_idle": 30,
            "timeout": CONNECT_SECONDS,
            "reconnect_timeout": 1,  # a longer back-off would delay the recovery from an outage
        }
        return {
            **server,
            "OPTIONS": {"connect_timeout": CONNECT_SECONDS, "pool": pool, **server.get("OPTIONS", {})},
            "CONN_MAX_AGE": 0,
            "CONN_HEALTH_CHECKS": True,
            "DISABLE_SERVER_SIDE_CURSORS": True,  # PgBouncer may give the next fetch another session
        }
    # The journal mode is not set here, since that would change it under an earlier release's running site.
    pragmas = {
        "synchronous": "FULL",
        # Erased uploads and cases would otherwise stay in free pages, in the journal or in temporary files.
        "secure_delete": "ON",
        "journal_size_limit": 0,
        "temp_store": "MEMORY",
    }
    return {
        "ENGINE": "heartdss.runtime.queued_sqlite",
        "NAME": embedded,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": ";".join(f"PRAGMA {name}={value}" for name, value in pragmas.items()),
        },
    }


def place_caches(kernel_sources: Path, *, otherwise: Path) -> None:
    """Chooses the folder for compiled kernels and font lists, which all of a user's sites share.

    Numba notices a change only in a function's own file, so the folder is named after all their contents.
    """
    folder = _first_writable(platformdirs.user_cache_path("heartdss"), otherwise)
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(kernel_sources.rglob("*.py"))))).hexdigest()
    os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "numba" / digest[:16]))
    os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))


def _first_writable(*folders: Path) -> Path:
    """Returns the first writable folder, or a temporary one. A service account may have no home."""
    for folder in folders:
        with suppress(OSError):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    folder = Path(tempfile.mkdtemp(prefix="heartdss-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
