"""Defines codebooks, which say what a file's columns mean, and applies them to tables."""
