"""Serves the REST API. Its views check the input, call a service, and render what it returns."""
