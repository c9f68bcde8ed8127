"""Turns the bytes of a user's file into patients, in three stages.

1. `formats.files.read_table` reads the file's cells as text, or raises Refusal.
2. `review.steps.review_table` proposes a codebook for that table, and asks about what is in doubt.
3. `codebook.decoding.apply` uses a codebook to decode the table's cells as findings.
"""
