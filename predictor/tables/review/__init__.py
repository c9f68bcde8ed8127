"""Proposes a codebook for an uploaded table, and asks about whatever could be silently wrong."""
