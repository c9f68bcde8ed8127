import numpy as np
import pytest

from predictor.learning.validation import baselines


@pytest.fixture
def no_logistic_baseline(monkeypatch):
    """For a test of the model alone. That baseline takes half of a small run's time."""

    def even_odds(cases, patients):
        return np.full((len(patients), len(cases.classes)), 1 / len(cases.classes))

    monkeypatch.setattr(baselines, "logistic", even_odds)
