"""Folds, baselines and figures."""
