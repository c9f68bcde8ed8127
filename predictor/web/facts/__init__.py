"""Serves a version's facts page, and builds the figures and charts that every report on a model shares."""
