"""A database backend: Django's own for SQLite, with writers taking turns."""
