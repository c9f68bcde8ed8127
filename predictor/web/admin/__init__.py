"""Serves the admin's pages."""
