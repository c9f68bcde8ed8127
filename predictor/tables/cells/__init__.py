"""Interprets single headers and cells, however they are spelt."""
