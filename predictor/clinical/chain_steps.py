"""Describes the steps of one patient's estimate: what each counted, its source, and anything surprising."""

from typing import NamedTuple

from predictor.clinical import guideline, vote_limits
from predictor.clinical.chain import NEGLIGIBLE, Chain, Estimate, starts_from_guideline, tests_by_ratio
from predictor.clinical.finding import Finding
from predictor.clinical.investigations import INVESTIGATIONS, SIGNS
from predictor.clinical.numbering import FINDING, SIGN, TEST, members
from predictor.clinical.patients import Patient

NOTES = {
    "top_of_range": "Whatever is not recorded is taken as present.",
    "less_calcium": "That is less calcium than is usual for such a patient.",
    "floor": "The cases gave less, but this is the least that a positive test counts for.",
    "ecg_floor": "The resting ECG itself never lowers the estimate.",
    "ceiling": "The cases gave more, but a normal scan never raises the estimate.",
}


class Step(NamedTuple):
    name: str  # one of `chain.STEPS`
    source: str
    findings: list[str]  # the recorded ones that it counts
    note: str | None = None  # a key of NOTES


RECALIBRATION = Step("recalibration", "recalibration", [])


def steps(chain: Chain, patient: Patient, estimate: Estimate, compared: list[Finding]) -> list[Step]:
    """Returns the steps that apply, before any recalibration.

    `compared` are the findings on which the stored cases were compared with this patient.
    """
    recorded = members(FINDING, int(patient.recorded))
    published = members(FINDING, chain.cases.published)
    voted = [each for each in compared if not (each.known and each.name in published)]
    calcium = ["calcium_score"] if "calcium_score" in recorded else []
    calcium_note = "less_calcium" if estimate.calcium < 0 and patient.signs & SIGN.calcium_score else None

    if starts_from_guideline(chain, patient):
        history = [name for name in guideline.HISTORY if name in recorded]
        by_cases = [each.name for each in voted]
        found = [
            Step("history", "guideline", history, "top_of_range" if estimate.unknown > 0 else None),
            Step("calcium", "guideline", calcium, calcium_note),
        ]
    else:
        breathless = ["dyspnoea"] if vote_limits.breathless(chain.cases, patient, False) else []
        risk_factors = [name for name in guideline.RISK_FACTORS if name in recorded and name in published]
        by_cases = [each.name for each in voted if each.test]
        found = [
            Step("history", "cases", [each.name for each in voted if not each.test] + breathless),
            Step("risk_factors", "published", risk_factors),
            Step("calcium", "published", calcium if "calcium_score" in published else [], calcium_note),
        ]

    tests = (INVESTIGATIONS[name] for name in members(TEST, tests_by_ratio(chain.cases, patient)))
    needed = [name for test in tests for name in test.findings if name in test.needs]
    found += [
        Step("cases", "cases", by_cases, _note_on_limit(patient, estimate, by_cases)),
        Step("tests", "published", [name for name in needed if name in recorded and name not in by_cases]),
    ]
    return [step for step in found if step.findings or step.name == "history"]


def _note_on_limit(patient: Patient, estimate: Estimate, voted: list[str]) -> str | None:
    if abs(estimate.limited) <= NEGLIGIBLE:
        return None
    if estimate.limited < 0:
        return "ceiling"
    signs = (SIGNS[code] for code in members(SIGN, int(patient.signs)))
    return "floor" if any(sign.floor > 1 and sign.finding in voted for sign in signs) else "ecg_floor"
