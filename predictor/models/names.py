"""Compares the names of users and teams without regard to case."""

from unicodedata import normalize


def name_key(name: str) -> str:
    """Folds a name's case. The result is stored, because SQLite can fold only ASCII letters."""
    return normalize("NFKC", normalize("NFKC", " ".join(name.split())).casefold())
