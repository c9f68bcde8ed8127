"""Names of users and teams, which are the same whatever their case."""

from unicodedata import normalize


def name_key(name: str) -> str:
    """Stored beside a name, because SQLite knows the case of ASCII letters only."""
    return normalize("NFKC", normalize("NFKC", " ".join(name.split())).casefold())
