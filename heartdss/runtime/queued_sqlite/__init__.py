"""Adds to Django's SQLite a queue for writers, and safe checkpoints of the write-ahead log."""
