"""Proposing a codebook for a table, and asking about whatever could be silently wrong."""
