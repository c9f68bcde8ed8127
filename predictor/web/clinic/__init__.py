"""Serves the clinician's pages."""
