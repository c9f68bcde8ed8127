"""Runs a site's processes: the launcher, the web server, the worker and the sweeper."""
