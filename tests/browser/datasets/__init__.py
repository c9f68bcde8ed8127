"""Journeys that begin with a file. They share one site, so each keeps to its own datasets."""
