"""Serves the review of an upload, in which the admin says what its columns and values mean."""
