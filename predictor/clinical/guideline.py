"""The likelihood of coronary disease by the 2024 ESC guideline, and its next step.

The guideline (Vrints et al., doi:10.1093/eurheartj/ehae177) uses the risk-factor-weighted and
calcium-weighted clinical likelihoods of Winther et al. (JACC 2020), for symptomatic patients with no known
coronary disease. The coefficients are those of the R package pretestcad, and give the guideline's Figure 4.
"""

from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.patients import Patients

CITATION = "ESC 2024"
RISK_FACTORS = ("family_history", "smoking", "dyslipidaemia", "hypertension", "diabetes")
YOUNGEST, OLDEST = 30, 80  # the ages that Figure 4 covers

BANDS = ("very_low", "low", "moderate", "high")
VERY_LOW, LOW, MODERATE, HIGH = range(4)
BAND_EDGES = (0.05, 0.15, 0.5)  # the top of each band but the last
INVASIVE_ABOVE = 0.85
FOLLOW_UP = "A test is positive, and needs follow-up."

# Calcium scores of 0, 1-9, 10-99, 100-399, 400-999, and 1,000 or more each have an intercept and a slope.
_CALCIUM_FROM = np.array([np.nextafter(0, 1), 10, 100, 400, 1000])
_CALCIUM_INTERCEPTS = 0.0013 + np.array([0, 0.0082, 0.0238, 0.1131, 0.2306, 0.4040])
_CALCIUM_SLOPES = 0.2021 + np.array([0, 0.1311, 0.2909, 0.4077, 0.4658, 0.4489])


@dataclass(frozen=True)
class Likelihoods:
    """By patient, the range over whatever is unknown. `high` is the likelihood. NaN where there is none."""

    low: Floats
    high: Floats

    @property
    def bands(self) -> Ints:
        """Positions in BANDS. They mean nothing where there is no likelihood."""
        return np.searchsorted(BAND_EDGES, self.high)


def reasons_for_none(patients: Patients) -> dict[str, Bools]:
    """Each reason for giving no likelihood, in words, with the patients that it applies to."""
    age = patients["age"]
    return {
        "it needs age and sex": np.isnan(age + patients["sex"]),
        f"it covers ages {YOUNGEST} to {OLDEST}": (age < YOUNGEST) | (age > OLDEST),
        "it is for patients with chest pain or breathlessness, and neither is recorded": ~(
            (patients["chest_pain"] > 0) | (patients["dyspnoea"] > 0)
        ),
    }


def likelihoods(patients: Patients) -> Likelihoods:
    # A chest pain's code is its count of anginal features, and dyspnoea counts as two.
    pain, dyspnoea = patients["chest_pain"], patients["dyspnoea"]
    least_score = np.fmax(pain, 2 * (dyspnoea == 1))
    most_score = np.maximum(np.fmin(pain, 3), 2 * (dyspnoea != 0))
    factors = np.array([patients[name] for name in RISK_FACTORS])
    fewest_and_most = np.array([factors == 1, factors != 0]).sum(axis=1)
    # The log-odds are linear in the group, so the ends of its range give the ends of the likelihood's, though
    # not always in that order: in the oldest men with angina, more risk factors lower it.
    log_odds = _log_odds(
        patients["age"],
        patients["sex"],
        score=np.array([least_score, most_score])[:, None],
        group=fewest_and_most // 2 + 1,
    )
    ends = 1 / (1 + np.exp(-np.array([log_odds.min(axis=(0, 1)), log_odds.max(axis=(0, 1))])))
    if (scanned := patients.recorded("calcium_score")).any():
        level = _CALCIUM_FROM.searchsorted(patients["calcium_score"][scanned], side="right")
        ends[:, scanned] = _CALCIUM_INTERCEPTS[level] + _CALCIUM_SLOPES[level] * ends[:, scanned]
    ends[:, np.logical_or.reduce(list(reasons_for_none(patients).values()))] = np.nan
    return Likelihoods(*ends)


def _log_odds(age: Floats, male: Floats, score: Floats, group: Ints) -> Floats:
    """`score` is the symptom score, 0 to 3. `group` is 1, 2 or 3, for 0-1, 2-3 or 4-5 risk factors."""
    typical, non_anginal = score == 3, score <= 1
    log_odds: Floats = (
        -9.5260
        + 1.6128 * male
        + 0.0844 * age
        - 0.4675 * non_anginal
        + (2.7112 - 0.0187 * age) * typical
        + (1.4940 - 0.0131 * age - 0.2091 * male - 0.2799 * typical) * group
    )
    return log_odds


def next_step(
    band: int, *, invasive: bool, positive: bool, ruled_out: bool, calcium_done: bool, imaging_done: bool
) -> str:
    """A summary of the guideline's advice, without the tests that are done.

    The advice is for before testing. So a positive test leads, and rules out deferring and reclassifying.
    `ruled_out` is whether the diagnosis is "unlikely".
    """
    if band == VERY_LOW and ruled_out:
        step = "Consider deferring further tests."
    elif band == VERY_LOW:
        step = (
            "The guideline would consider deferring further tests, but this result does not rule disease "
            "out. Consider CT coronary angiography if doubt remains."
        )
    elif invasive:
        step = "Consider invasive angiography."
    elif band == HIGH:
        step = "Consider angiography if doubt remains." if imaging_done else "Consider stress imaging."
    elif imaging_done and not positive:
        step = "The stress scan is normal. Consider CT coronary angiography if doubt remains."
    elif band == LOW and not calcium_done:
        step = "Consider a calcium score to reclassify, or CT coronary angiography."
    elif band == MODERATE and not imaging_done:
        step = "Consider CT coronary angiography, or stress imaging."
    else:
        step = "Consider CT coronary angiography."
    if positive:
        # After a stress scan only CT is left of the moderate band's advice, and it may be too little.
        still_holds = band == HIGH or (band == MODERATE and not imaging_done)
        return f"{FOLLOW_UP} {step}" if still_holds else FOLLOW_UP
    return step
