"""Limits the length of the reason that a user types for going live, taking a test down or voiding."""

LONGEST_REASON = 500  # characters
