"""Designs a validation's folds, fits its baselines, and works out its figures."""
