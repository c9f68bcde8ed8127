"""Simulated patients of a chest-pain clinic, of whom only the more worrying have an angiogram.

Disease follows the guideline's likelihood, moved by `shift` on the log-odds. The clinic also records a
`marker` of its own, which disease raises by `signal` standard deviations.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from predictor.clinical import guideline
from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN, among
from predictor.learning.cohorts import Cohort, known_positions

FINDINGS = (*(KNOWN[name] for name in (*guideline.INPUTS, "stress_imaging")), Finding("marker", "Marker"))
LIKE_THE_GUIDELINE = {"shift": 0, "signal": 0}
SICKER_WITH_A_MARKER = {"shift": 0.8, "signal": 1.2}


class Clinic(NamedTuple):
    everyone: Cases  # with the true outcome of each
    tested: np.ndarray

    @property
    def registry(self):
        """What the clinic itself knows."""
        return replace(self.everyone.rows(self.tested), untested=self.everyone.values[~self.tested])

    def judge(self, scorer):
        """The Brier score, and the mean estimate from the history alone less the true rate."""
        values, diseased = scorer.columns(FINDINGS, self.everyone.values), self.everyone.outcomes
        from_history = np.where(among(scorer.findings, guideline.HISTORY), values, np.nan)
        errors, history_errors = (
            scorer.probabilities(each)[:, 1] - diseased for each in (values, from_history)
        )
        return np.mean(errors**2), np.mean(history_errors)


def clinic(size, seed, shift, signal):
    random = np.random.default_rng(seed)
    age, pain = random.integers(35, 81, size), random.choice([1, 2, 3], size, p=[0.4, 0.35, 0.25])
    answers = random.random((7, size)) < np.array([[0.5], [0.15], [0.3], [0.45], [0.4], [0.4], [0.15]])
    history = np.column_stack([age, answers[0], pain, *answers[1:]]).astype(float)
    likelihood = Cohort(known_positions(FINDINGS[: history.shape[1]]), history).likelihoods().high
    diseased = random.random(size) < expit(logit(likelihood) + shift)

    bands = [random.choice([0, 5, 50, 200, 600, 1500], size, p=shares) for shares in _CALCIUM_SHARES]
    calcium = np.where(random.random(size) < 0.7, np.where(diseased, bands[1], bands[0]), np.nan)
    abnormal = random.random(size) < np.where(diseased, 0.85, 0.18)
    scan = np.where(random.random(size) < 0.1 + 0.4 * ((calcium >= 100) | (pain == 3)), abnormal, np.nan)
    values = np.column_stack([history, calcium, scan, random.normal(signal * diseased)])

    worry = 0.8 * pain + 2 * (calcium >= 100) - 1.5 * (calcium == 0) + 3 * (scan == 1) - 2 * (scan == 0)
    tested = random.random(size) < expit(worry - 2)
    return Clinic(Cases(FINDINGS, values, CORONARY_CLASSES, diseased.astype(int)), tested)


# The share of patients in each band of calcium score, without disease and with it.
_CALCIUM_SHARES = ([0.45, 0.1, 0.22, 0.14, 0.06, 0.03], [0.07, 0.04, 0.15, 0.28, 0.24, 0.22])
