"""Serves the pages on which an admin registers record systems."""
