"""Calculates the pre-test likelihood of obstructive coronary disease by the 2024 ESC guideline.

The guideline (Vrints et al., doi:10.1093/eurheartj/ehae177) uses the risk-factor-weighted and
calcium-weighted clinical likelihoods of Winther et al. (JACC 2020), for symptomatic patients with no known
coronary disease. The coefficients are those of the R package pretestcad, and give the guideline's Figure 4.
"""

from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.patients import Patients

CITATION = "ESC 2024"
RISK_FACTORS = ("family_history", "smoking", "dyslipidaemia", "hypertension", "diabetes")
HISTORY = ("age", "sex", "chest_pain", "dyspnoea", *RISK_FACTORS)
INPUTS = (*HISTORY, "calcium_score")
YOUNGEST, OLDEST = 30, 80  # the ages that Figure 4 covers; any other is taken as the nearer of these

BANDS = ("very_low", "low", "moderate", "high")
BAND_EDGES = VERY_LOW, LOW, MODERATE = (0.05, 0.15, 0.5)  # the top of each band but the last

# Calcium scores of 0, 1-9, 10-99, 100-399, 400-999, and 1,000 or more each have an intercept and a slope.
_CALCIUM_FROM = np.array([np.nextafter(0, 1), 10, 100, 400, 1000])
_CALCIUM_INTERCEPTS = 0.0013 + np.array([0, 0.0082, 0.0238, 0.1131, 0.2306, 0.4040])
_CALCIUM_SLOPES = 0.2021 + np.array([0, 0.1311, 0.2909, 0.4077, 0.4658, 0.4489])


class Likelihoods(NamedTuple):
    """Holds each patient's likelihood. It is NaN unless age, sex, and chest pain or dyspnoea are recorded."""

    before_tests: Floats  # from the history alone, at the top of its range
    # The range over whatever is unknown, with any calcium score. `high` is the likelihood that is used.
    low: Floats
    high: Floats
    cell: Floats  # the patient's cell of Figure 4, which is for the middle of their decade of age

    @property
    def given(self) -> Bools:
        return self.high == self.high

    @property
    def bands(self) -> Ints:
        """Positions in BANDS. They mean nothing where there is no likelihood."""
        return np.searchsorted(BAND_EDGES, self.high)


def _formula(age: Ints, male: Ints, symptom_score: Ints, risk_factors: Ints) -> Floats:
    typical, non_anginal, group = symptom_score == 3, symptom_score <= 1, risk_factors // 2 + 1
    log_odds = (
        -9.5260
        + 1.6128 * male
        + 0.0844 * age
        - 0.4675 * non_anginal
        + (2.7112 - 0.0187 * age) * typical
        + (1.4940 - 0.0131 * age - 0.2091 * male - 0.2799 * typical) * group
    )
    return 1 / (1 + np.exp(-log_odds))


# The likelihood by age, sex, symptom score and number of risk factors. In the oldest men with angina the
# formula falls as risk factors are added, so each entry is the highest for that many or fewer.
_TABLE = np.maximum.accumulate(_formula(*np.indices((OLDEST + 1, 2, 4, len(RISK_FACTORS) + 1))), axis=3)
_CELLS = _TABLE[np.minimum(np.arange(OLDEST + 1) // 10 * 10 + 5, 75)].round(2)


def likelihoods(patients: Patients) -> Likelihoods:
    pain, dyspnoea = patients["chest_pain"], patients["dyspnoea"]
    factors = patients.several(RISK_FACTORS)
    # The symptom score is the number of anginal features, which is a chest pain's code. Dyspnoea counts two.
    age, male, least_score, most_score = np.array(
        [
            np.fmin(np.fmax(patients["age"], YOUNGEST), OLDEST),
            patients["sex"] == 1,
            np.fmax(pain, 2 * (dyspnoea == 1)),
            np.maximum(np.fmin(pain, 3), 2 * (dyspnoea != 0)),
        ],
        np.int64,
    )
    least = age, male, least_score, np.add.reduce(factors == 1)
    most = age, male, most_score, np.add.reduce(factors != 0)
    highest = _TABLE[most]
    found = np.array([highest, _TABLE[least], highest, _CELLS[most]])
    if np.count_nonzero(scanned := patients.recorded("calcium_score")):
        band = calcium_bands(patients)
        np.copyto(found[1:3], _CALCIUM_INTERCEPTS[band] + _CALCIUM_SLOPES[band] * found[1:3], where=scanned)
    unknown = np.isnan(patients["age"] + patients["sex"] + np.fmax(pain, dyspnoea))
    return Likelihoods(*np.where(unknown, np.nan, found))


def calcium_bands(patients: Patients) -> Ints:
    """Returns each patient's band, from 0 for a score of 0 up to 5.

    It means nothing where there is no score.
    """
    return _CALCIUM_FROM.searchsorted(patients["calcium_score"], side="right")


def beyond_oldest(patients: Patients) -> Bools:
    """Ages count in whole years, so a patient of 80.3 is not beyond it."""
    return patients["age"] >= OLDEST + 1
