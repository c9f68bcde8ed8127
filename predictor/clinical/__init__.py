"""Defines the findings and tests, the coronary estimate and its rules, and the bundled patients."""

from predictor.clinical import compilable

__all__ = ["compilable"]
