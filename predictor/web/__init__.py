"""Serves the HTML pages. Each view parses its request, calls a service, and presents what it returns."""
