"""Looks after a site: it installs it, backs it up, tidies it and checks its health."""
