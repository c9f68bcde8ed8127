"""Django's SQLite backend, with a queue for writers and safe checkpoints of the write-ahead log."""
