"""Provides the templates' tags and filters."""
