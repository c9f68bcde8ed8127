"""Calculates the pre-test likelihood of obstructive coronary disease by the 2024 ESC guideline.

The guideline (Vrints et al., doi:10.1093/eurheartj/ehae177) uses the risk-factor-weighted and
calcium-weighted clinical likelihoods of Winther et al. (JACC 2020), for symptomatic patients with no known
coronary disease. The coefficients are those of the R package pretestcad, and give the guideline's Figure 4.
"""

import math
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.clinical.compilable import compilable
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import ATYPICAL_ANGINA, TYPICAL_ANGINA, Patient

CITATION = "ESC 2024"
RISK_FACTORS = ("family_history", "smoking", "dyslipidaemia", "hypertension", "diabetes")
HISTORY = ("age", "sex", "chest_pain", "dyspnoea", *RISK_FACTORS)
INPUTS = (*HISTORY, "calcium_score")
RISK_FACTOR_POSITIONS = tuple(map(list(KNOWN).index, RISK_FACTORS))
YOUNGEST, OLDEST = 30, 80  # the ages that Figure 4 covers; any other is taken as the nearer of these

BANDS = ("very_low", "low", "moderate", "high")
BAND_EDGES = VERY_LOW, LOW, MODERATE = (0.05, 0.15, 0.5)  # the top of each band but the last

# Calcium scores of 0, 1-9, 10-99, 100-399, 400-999, and 1,000 or more each have an intercept and a slope.
_CALCIUM_FROM = (math.nextafter(0, 1), 10.0, 100.0, 400.0, 1000.0)
_CALCIUM_INTERCEPTS = 0.0013 + np.array([0, 0.0082, 0.0238, 0.1131, 0.2306, 0.4040])
_CALCIUM_SLOPES = 0.2021 + np.array([0, 0.1311, 0.2909, 0.4077, 0.4658, 0.4489])


class Likelihood(NamedTuple):
    """Holds a patient's likelihood. Each figure is NaN unless `applies` says that the guideline does."""

    before_tests: float  # from the history alone, at the top of its range
    # The range over whatever is unknown, with any calcium score. `high` is the likelihood that is used.
    low: float
    high: float
    cell: float  # the patient's cell of Figure 4, which is for the middle of their decade of age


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


@compilable
def applies(patient: Patient) -> bool:
    """Says whether age, sex, and chest pain or dyspnoea are recorded, as the likelihood needs."""
    no_symptom = math.isnan(patient.chest_pain) and math.isnan(patient.dyspnoea)
    return not (math.isnan(patient.age) or math.isnan(patient.sex) or no_symptom)


@compilable
def likelihood(patient: Patient) -> Likelihood:
    if not applies(patient):
        return Likelihood(math.nan, math.nan, math.nan, math.nan)
    age, male = int(min(max(patient.age, YOUNGEST), OLDEST)), int(patient.sex)

    # The symptom score is the chest pain's number of anginal features. Dyspnoea counts as atypical angina.
    least_score, most_score = 0, TYPICAL_ANGINA
    if not math.isnan(patient.chest_pain):
        least_score = most_score = int(patient.chest_pain)
    if patient.dyspnoea == 1:
        least_score = max(least_score, ATYPICAL_ANGINA)
    if patient.dyspnoea != 0:
        most_score = max(most_score, ATYPICAL_ANGINA)

    least_factors = most_factors = 0
    for position in RISK_FACTOR_POSITIONS:
        least_factors += patient.codes[position] == 1
        most_factors += patient.codes[position] != 0

    low = _TABLE[age, male, least_score, least_factors]
    high = before_tests = _TABLE[age, male, most_score, most_factors]
    if not math.isnan(patient.calcium_score):
        band = calcium_band(patient.calcium_score)
        low = _CALCIUM_INTERCEPTS[band] + _CALCIUM_SLOPES[band] * low
        high = _CALCIUM_INTERCEPTS[band] + _CALCIUM_SLOPES[band] * high
    return Likelihood(before_tests, low, high, _CELLS[age, male, most_score, most_factors])


@compilable
def calcium_band(score: float) -> int:
    """Returns a calcium score's band, from 0 for a score of 0 up to 5."""
    band = 0
    for lowest in _CALCIUM_FROM:
        band += score >= lowest
    return band


@compilable
def beyond_oldest(patient: Patient) -> bool:
    """Ages count in whole years, so a patient of 80.3 is not beyond it."""
    return patient.age >= OLDEST + 1
