"""Estimates the chance of obstructive coronary disease by a chain of steps that counts each finding once.

The steps add up on the log-odds scale: the likelihood before tests, the calcium score, the stored cases' vote
on the tests, published ratios for the tests that those cases lack, and any recalibration. docs/estimate.md
has the rules, with their sources.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from predictor.clinical import guideline, vote_limits
from predictor.clinical.cases import Floats
from predictor.clinical.compilable import compilable
from predictor.clinical.finding import Finding
from predictor.clinical.log_odds import log_odds
from predictor.clinical.numbering import FINDING, NUMBERED_TESTS
from predictor.clinical.patients import Patient
from predictor.clinical.vote_limits import StoredCases

Start = Literal["guideline", "cases"]

# Where the guideline cannot start, the cases' vote starts at this prevalence, which best matches its table.
CLINIC_PREVALENCE = 0.1
# A risk factor's odds ratios, rounded from the CAD Consortium's (Genders et al., BMJ 2012).
RISK_FACTOR_PRESENT, RISK_FACTOR_ABSENT = 1.25, 0.85
# What the guideline's formula does to the odds in each band of calcium score, at a likelihood of 15%.
CALCIUM_RATIOS = (0.19, 0.36, 0.62, 1.5, 2.8, 5.7)
# Standard errors on the log-odds. None is published, so these are assumptions.
GUIDELINE_ERROR, RATIO_ERROR = 0.3, 0.2
_Z_95 = 1.96
NEGLIGIBLE = 1e-9  # a move of the log-odds that is only rounding


class Recalibration(NamedTuple):
    """Fits the chain to a hospital's own patients, by an intercept and a weight for each of its parts.

    The parts are those of an `Estimate`. A worse finding never lowers any of them, so it cannot lower
    their weighted sum. That would not hold if the history and the calcium score had weights of their own.
    """

    intercept: float = 0
    slope: float = 1
    cases_weight: float = 1
    published_weight: float = 1


@dataclass(frozen=True)
class ChainSettings:
    """Holds the settings of the chain that are stored with a version."""

    start: Start = "cases"
    prevalence: float | None = None  # under the `cases` start, one that was stated in place of their own
    # Under the `guideline` start, the power to which the cases' odds are raised: tests and history overlap.
    overlap: float = 1
    recalibration: Recalibration | None = None

    def to_json(self) -> dict[str, object]:
        return vars(self) | {"recalibration": self.recalibration and self.recalibration._asdict()}

    @staticmethod
    def from_json(stored: Mapping[str, Any] | None) -> "ChainSettings | None":
        if stored is None:
            return None
        fitted = stored["recalibration"] and Recalibration(**stored["recalibration"])
        return ChainSettings(stored["start"], stored["prevalence"], stored["overlap"], fitted)


class Chain(NamedTuple):
    """Holds all that the chain needs to know of one version, in a form that can be compiled."""

    cases: StoredCases
    guideline_start: bool
    overlap: float
    prevalence_shift: float  # moves the log-odds from the cases' prevalence to the stated one
    recalibration: Recalibration

    @classmethod
    def of(
        cls, settings: ChainSettings, findings: Sequence[Finding], weighed: Collection[str], case_rate: float
    ) -> Self:
        """Takes the arguments of `StoredCases.of`, and the share of the stored cases who had disease."""
        guideline_start = settings.start == "guideline"
        stated = CLINIC_PREVALENCE if guideline_start else settings.prevalence
        return cls(
            StoredCases.of(findings, weighed),
            guideline_start,
            float(settings.overlap),
            float(log_odds(stated) - log_odds(case_rate)) if stated else 0.0,
            Recalibration(*map(float, settings.recalibration or Recalibration())),
        )


class Estimate(NamedTuple):
    """Holds a patient's estimate and how it was reached. Every figure is on the log-odds scale."""

    # The steps, which add up to the estimate.
    history: float
    risk_factors: float
    calcium: float
    cases: float
    tests: float
    recalibration: float
    # The parts that a recalibration weighs. The start is the guideline's likelihood with its calcium score,
    # or else the whole of the cases' vote.
    start: float
    voted: float
    published: float

    log_odds: float
    low: float  # the 95% interval
    high: float
    unknown: float  # the width of the guideline's range, for want of a symptom or a risk factor
    limited: float  # how far a floor or a ceiling moved the cases' step


STEPS = Estimate._fields[:6]


@compilable
def starts_from_guideline(chain: Chain, patient: Patient) -> bool:
    return chain.guideline_start and guideline.applies(patient)


@compilable
def estimate(chain: Chain, patient: Patient, answers: Floats) -> Estimate:
    """Works through the chain, given the stored cases' `answers` to what `vote_limits.ask` asked them."""
    intercept, slope, cases_weight, published_weight = chain.recalibration
    from_guideline = starts_from_guideline(chain, patient)
    power = chain.overlap if from_guideline else 1.0
    vote = vote_limits.limit(chain.cases, patient, from_guideline, power, answers)
    tests, ratios_used = _test_ratios(chain.cases, patient)

    if from_guideline:
        likelihood = guideline.likelihood(patient)
        history, start = log_odds(likelihood.before_tests), log_odds(likelihood.high)
        risk_factors, calcium = 0.0, start - history
        voted, published = vote.move, tests
        unknown = slope * (start - log_odds(likelihood.low))
        vote_margin = cases_weight * power * vote.margin if abs(vote.move) > NEGLIGIBLE else 0.0
        squared_margin = (slope * _Z_95 * GUIDELINE_ERROR) ** 2 + vote_margin**2
    else:
        history = vote.baseline + chain.prevalence_shift
        risk_factors, calcium, more_ratios = _history_ratios(chain.cases, patient)
        start, voted, published = history + vote.move, 0.0, risk_factors + calcium + tests
        unknown, ratios_used = 0.0, ratios_used + more_ratios
        squared_margin = (slope * vote.margin) ** 2

    total = intercept + slope * start + cases_weight * voted + published_weight * published
    margin = math.sqrt(squared_margin + (published_weight * _Z_95 * RATIO_ERROR) ** 2 * ratios_used)
    return Estimate(
        history=history,
        risk_factors=risk_factors,
        calcium=calcium,
        cases=vote.move,
        tests=tests,
        recalibration=total - (start + voted + published),
        start=start,
        voted=voted,
        published=published,
        log_odds=total,
        low=total - unknown - margin,
        high=total + margin,
        unknown=unknown,
        limited=vote.limited,
    )


@compilable
def _history_ratios(cases: StoredCases, patient: Patient) -> tuple[float, float, int]:
    """Returns the log ratios of the risk factors and calcium score that the cases lack, and their number."""
    counted = patient.recorded & cases.published
    risk_factors, calcium, count = 0.0, 0.0, 0
    for position in guideline.RISK_FACTOR_POSITIONS:
        if counted & 1 << position:
            risk_factors += (
                math.log(RISK_FACTOR_PRESENT) if patient.codes[position] else math.log(RISK_FACTOR_ABSENT)
            )
            count += 1
    if counted & FINDING.calcium_score:
        calcium, count = math.log(CALCIUM_RATIOS[guideline.calcium_band(patient.calcium_score)]), count + 1
    return risk_factors, calcium, count


@compilable
def _test_ratios(cases: StoredCases, patient: Patient) -> tuple[float, int]:
    """Returns the sum of the tests' published log ratios, and their number."""
    counted, total, count = tests_by_ratio(cases, patient), 0.0, 0
    for test in NUMBERED_TESTS:
        if counted & test.bit:
            total += test.if_normal if patient.normal & test.bit else test.if_abnormal
            count += 1
    return total, count


@compilable
def tests_by_ratio(cases: StoredCases, patient: Patient) -> int:
    """Returns the set of the patient's tests that count by a published ratio.

    An abnormal test does if the cases lack one of its signs, and a normal one if they weigh no part of it.
    """
    found = 0
    for test in NUMBERED_TESTS:
        unweighed = patient.signs & test.signs & ~cases.signs or patient.normal & test.bit & ~cases.tests
        if test.has_ratios and unweighed:
            found |= test.bit
    return found
