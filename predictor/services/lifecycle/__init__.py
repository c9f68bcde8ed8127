"""Trains, recalibrates, activates and retires models, and withdraws or erases their data."""
