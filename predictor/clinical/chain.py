"""Estimates the chance of obstructive coronary disease by a chain of steps that counts each finding once.

The steps add up on the log-odds scale: the likelihood before tests, the calcium score, the stored cases' vote
on the tests, published ratios for the tests that those cases lack, and any recalibration. docs/estimate.md
has the rules, with their sources.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from predictor.clinical import guideline
from predictor.clinical.cases import Bools, Floats
from predictor.clinical.finding import Finding
from predictor.clinical.guideline import RISK_FACTORS, Likelihoods
from predictor.clinical.investigations import INVESTIGATIONS, SIGNS
from predictor.clinical.known import among
from predictor.clinical.log_odds import log_odds
from predictor.clinical.patients import Patients
from predictor.clinical.vote_limits import LimitedVote, Voter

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

STEPS = ("history", "risk_factors", "calcium", "cases", "tests", "recalibration")
HISTORY, RISKS, CALCIUM, CASES, TESTS, RECALIBRATION = range(len(STEPS))
NOTES = {
    "top_of_range": "Whatever is not recorded is taken as present.",
    "less_calcium": "That is less calcium than is usual for such a patient.",
    "floor": "The cases gave less, but this is the least that a positive test counts for.",
    "ecg_floor": "The resting ECG itself never lowers the estimate.",
    "ceiling": "The cases gave more, but a normal scan never raises the estimate.",
}
_NEGLIGIBLE = 1e-9


class Recalibration(NamedTuple):
    """Fits the chain to a hospital's own patients, by an intercept and a weight for each of its parts.

    The parts are those of `Estimates.parts`. A worse finding never lowers any of them, so it cannot lower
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


class Estimates(NamedTuple):
    """Holds each of several patients' estimate and its steps. Every figure is on the log-odds scale."""

    moves: Floats  # step by patient, in the order of STEPS; they add up to the estimate
    # Part by patient, before any recalibration: the start, the cases' vote, and the published ratios. The
    # start is the guideline's likelihood with its calcium score, or else the whole of the cases' vote.
    parts: Floats
    estimate: Floats
    low: Floats  # the 95% interval
    high: Floats
    from_guideline: Bools  # whether the guideline started it
    ranged: Bools  # whether the guideline gave a range, for want of a symptom or a risk factor
    limited: Floats  # how far a floor or a ceiling moved the cases' step
    compared: Floats  # patient by finding: the values that the cases were consulted on, and not the guideline


class Chain:
    def __init__(
        self,
        settings: ChainSettings,
        findings: Sequence[Finding],
        weighed: Collection[str],
        case_rate: float,
        vote: Voter,
    ) -> None:
        """Builds the chain. `findings` are the stored cases' own, which come first among a patient's values.

        `weighed` names the known ones to which the cases give any weight, and `case_rate` is the share of the
        cases with disease.
        """
        self.settings = settings
        # What the cases do not weigh is left to a published figure, and so is kept from their vote.
        self.published = {"dyspnoea", *RISK_FACTORS, *(sign.finding for sign in SIGNS.values())} - {*weighed}
        self._findings, self._case_rate = findings, case_rate
        self._in_vote = ~among(findings, self.published)
        self._in_guideline = among(findings, guideline.INPUTS)
        self._vote = LimitedVote(findings, weighed, vote)
        self._risk_factors = [name for name in RISK_FACTORS if name in self.published]

        ratios = [test.ratios for test in INVESTIGATIONS.values()]
        self._published_signs = np.array(
            [
                [
                    bool(test.ratios) and sign in test.signs and sign.finding in self.published
                    for sign in SIGNS.values()
                ]
                for test in INVESTIGATIONS.values()
            ]
        )
        # A normal result counts only where the cases weigh no part of the test.
        self._wholly_published = np.array(
            [[bool(test.ratios) and not {*test.findings} & {*weighed}] for test in INVESTIGATIONS.values()]
        )
        self._if_abnormal, self._if_normal = np.log([each[:2] if each else (1, 1) for each in ratios]).T

    def estimate(self, patients: Patients, likelihoods: Likelihoods) -> Estimates:
        settings = self.settings
        from_guideline = likelihoods.given & (settings.start == "guideline")
        from_cases, own_values = ~from_guideline, patients.values[:, : len(self._findings)]
        compared = np.where(from_guideline[:, None] & self._in_guideline, np.nan, own_values)
        values = np.where(self._in_vote, compared, np.nan)
        power = np.where(from_guideline, settings.overlap, 1)
        votes = self._vote(patients, values, power, from_guideline)

        before_tests, lowest, with_calcium = log_odds(np.array(likelihoods[:3]))
        moves, ratios_used = np.zeros((len(STEPS), len(patients))), np.zeros(len(patients))
        moves[HISTORY], moves[CALCIUM], moves[CASES] = before_tests, with_calcium - before_tests, votes.move
        if np.count_nonzero(from_cases):
            history = votes.history + self._prevalence_shift()
            np.copyto(moves[HISTORY], history, where=from_cases)
            for step, ratios in ((RISKS, self._risk_ratios(patients)), (CALCIUM, self._calcium(patients))):
                np.copyto(moves[step], np.add.reduce(ratios), where=from_cases)
                ratios_used += np.add.reduce(ratios != 0) * from_cases
        abnormal, normal = self._published_tests(patients)
        moves[TESTS] = self._if_abnormal @ abnormal + self._if_normal @ normal
        ratios_used += np.add.reduce(abnormal | normal)

        # Each part is the sum of some steps, and which they are depends on the start.
        parts = np.where(from_guideline, _GUIDELINE_PARTS @ moves, _CASES_PARTS @ moves)
        intercept, *weights = settings.recalibration or Recalibration()
        estimate = intercept + np.dot(weights, parts)
        moves[RECALIBRATION] = estimate - np.add.reduce(moves)

        slope, cases_weight, published_weight = weights
        voted = (power * votes.margin * (votes.move != 0) * cases_weight) ** 2
        own = np.where(
            from_guideline, (slope * _Z_95 * GUIDELINE_ERROR) ** 2 + voted, (slope * votes.margin) ** 2
        )
        margin = np.sqrt(own + (published_weight * _Z_95 * RATIO_ERROR) ** 2 * ratios_used)
        unknown = np.where(from_guideline, slope * (with_calcium - lowest), 0)
        low, high = estimate - unknown - margin, estimate + margin
        return Estimates(
            moves, parts, estimate, low, high, from_guideline, unknown > 0, votes.limited, compared
        )

    def findings_by_step(self, patient: Patients, estimates: Estimates) -> dict[int, list[str]]:
        """Maps each step that applies to the first patient to the recorded findings that it counts."""

        def recorded(*names: str) -> list[str]:
            return [name for name in names if patient.recorded(name)[0]]

        own = zip(self._findings, patient.values[0].tolist(), self._in_vote.tolist(), strict=False)
        voted = [finding for finding, code, in_vote in own if in_vote and not math.isnan(code)]
        abnormal, normal = self._published_tests(patient)
        tests = zip(INVESTIGATIONS.values(), (abnormal | normal)[:, 0].tolist(), strict=True)
        by_ratio = [name for test, counts in tests if counts for name in test.findings if name in test.needs]
        if estimates.from_guideline[0]:
            steps = {
                HISTORY: recorded(*guideline.HISTORY),
                CALCIUM: recorded("calcium_score"),
                CASES: [each.name for each in voted if not (each.known and each.name in guideline.INPUTS)],
            }
        else:
            breathless = ["dyspnoea"] * bool(self._vote.counts_dyspnoea and patient["dyspnoea"][0] == 1)
            steps = {
                HISTORY: [each.name for each in voted if not each.test] + breathless,
                RISKS: recorded(*self._risk_factors),
                CALCIUM: recorded(*self.published & {"calcium_score"}),
                CASES: [each.name for each in voted if each.test],
            }
        steps[TESTS] = [name for name in recorded(*by_ratio) if name not in steps[CASES]]
        applying = {step: names for step, names in steps.items() if names or step == HISTORY}
        return applying | ({RECALIBRATION: []} if self.settings.recalibration else {})

    def _prevalence_shift(self) -> float:
        """Moves the log-odds from the cases' prevalence to the stated one, by Bayes' rule."""
        stated = CLINIC_PREVALENCE if self.settings.start == "guideline" else self.settings.prevalence
        return math.log(stated / (1 - stated) * (1 - self._case_rate) / self._case_rate) if stated else 0

    def _risk_ratios(self, patients: Patients) -> Floats:
        """Returns the log ratio of each risk factor that the cases lack, by patient."""
        factors = patients.several(self._risk_factors)
        return math.log(RISK_FACTOR_PRESENT) * (factors == 1) + math.log(RISK_FACTOR_ABSENT) * (factors == 0)

    def _calcium(self, patients: Patients) -> Floats:
        """Returns the log ratio of the calcium score, if the cases lack it, as one row of patients."""
        counts = patients.recorded("calcium_score") & ("calcium_score" in self.published)
        return (_LOG_CALCIUM_RATIOS[guideline.calcium_bands(patients)] * counts)[None]

    def _published_tests(self, patients: Patients) -> tuple[Bools, Bools]:
        """Marks, test by patient, where the published abnormal ratio applies, and where the normal does."""
        return self._published_signs @ patients.signs, self._wholly_published & patients.normal


def source_of(step: int, estimates: Estimates) -> str:
    """Names the source of a step of the first patient's estimate, such as the guideline or the cases."""
    if step in (HISTORY, CALCIUM) and estimates.from_guideline[0]:
        return "guideline"
    return {HISTORY: "cases", CASES: "cases", RECALIBRATION: "recalibration"}.get(step, "published")


def note_on(step: int, findings: Collection[str], patients: Patients, estimates: Estimates) -> str | None:
    """Returns the key in NOTES that explains a surprising step of the first patient's estimate, if any."""
    if step == CASES and abs(limited := estimates.limited[0]) > _NEGLIGIBLE:
        floors = (code for code, sign in SIGNS.items() if sign.floor > 1 and sign.finding in findings)
        positive = any(patients.sign(code)[0] for code in floors)
        return "ceiling" if limited < 0 else "floor" if positive else "ecg_floor"
    if step == CALCIUM and patients.sign("calcium_score")[0] and estimates.moves[CALCIUM, 0] < 0:
        return "less_calcium"
    if step == HISTORY and estimates.from_guideline[0] and estimates.ranged[0]:
        return "top_of_range"
    return None


def _parts(*steps_of_each: tuple[int, ...]) -> Floats:
    return np.array([[step in steps for step in range(len(STEPS))] for steps in steps_of_each], float)


_GUIDELINE_PARTS = _parts((HISTORY, CALCIUM), (CASES,), (TESTS,))
_CASES_PARTS = _parts((HISTORY, CASES), (), (RISKS, CALCIUM, TESTS))
_LOG_CALCIUM_RATIOS = np.log(CALCIUM_RATIOS)
