"""Small made-up tables of cases."""

import numpy as np

from predictor.learning.frames import TrainingTable


def cases_of(values, outcomes, levels=None, classes=None):
    values, outcomes = np.array(values, float), np.array(outcomes, int)
    levels = np.zeros(values.shape[1], int) if levels is None else np.array(levels)
    return TrainingTable(values, levels, range(classes or max(outcomes.max() + 1, 2)), outcomes).as_cases()


def untidy(seed, rows, columns=5, classes=2, gaps=0.1):
    """With categories, gaps, and numbers coarse enough to tie. The outcome follows the first columns."""
    random = np.random.default_rng(seed)
    levels = random.choice([0, 0, 2, 4], columns)
    steps = random.choice([3, 10, 200], columns)
    values = random.integers(np.where(levels, levels, steps), size=(rows, columns)) / np.where(levels, 1, 10)
    risk = (values / np.where(levels, levels, steps / 10))[:, :3].sum(axis=1) + random.normal(0, 0.3, rows)
    outcomes = risk.argsort().argsort() * classes // rows
    values[random.random(values.shape) < gaps] = np.nan
    return cases_of(values, outcomes, levels, classes)
