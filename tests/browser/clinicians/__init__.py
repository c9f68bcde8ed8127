"""Clinicians' journeys. They share one site, so each keeps to its own users and patients."""
