"""Decides the diagnosis, its reasons and the next step for a patient with suspected coronary disease.

`decide` is a pure function of the findings and the estimate. An assessment stores what it returned, with
RULES_VERSION, and is never decided again. Pages, REST, batches, letters, cards and FHIR only put it in words.
"""

from functools import lru_cache
from typing import Annotated, NamedTuple, TypedDict

from predictor.clinical import guideline, next_step, ruling_out
from predictor.clinical.compilable import compilable
from predictor.clinical.diagnosis import BAND_EDGES, LIKELY, NOT_EXCLUDED, UNLIKELY
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.known import KNOWN
from predictor.clinical.next_step import PROMPT, STEP, Advice
from predictor.clinical.numbering import SIGN, members
from predictor.clinical.patients import Patient, not_stable

# Raise this whenever a rule in this package changes an answer. 1 stands for all results from before it.
RULES_VERSION = 2

# The findings that these rules read, whatever a model's stored cases hold.
RULE_INPUTS = frozenset(
    (
        *guideline.INPUTS,
        "resting_ecg",
        *(name for test in INVESTIGATIONS.values() for name in test.needs),
        *(name for name, finding in KNOWN.items() if not finding.learnable),
    )
)


class Decision(TypedDict):
    """Holds the codes of one patient's decision, as they are stored beside its diagnosis and advice."""

    rules: Annotated[int, "The version of the rules that decided."]
    presentation: Annotated[str, "As it counted, which a chart that shows known disease can change."]
    abnormal: Annotated[list[str], "The abnormal test results."]  # keys of `investigations.SIGNS`
    reasons: Annotated[list[str], "Why it is not `unlikely`."]  # keys of `ruling_out.REASONS`
    prompts: Annotated[list[str], "The advice's further lines."]  # keys of `next_step.PROMPTS`


class Ruling(NamedTuple):
    """Holds what the rules decided for one patient, as numbers."""

    diagnosis: int  # a position in `diagnosis.BANDS`
    step: int  # a position in `next_step.CODES`
    urgency: int  # a position in `next_step.URGENCIES`
    prompts: int  # a bit set of `next_step.PROMPT`
    reasons: int  # why a low estimate is not `unlikely`: a bit set of `ruling_out.REASON`
    submaximal: int  # 1 if the exercise test was submaximal, which is said whatever the diagnosis


@compilable
def decide(patient: Patient, estimate: float, support: ruling_out.Support) -> Ruling:
    """Applies the rules to a patient and to the `estimate` of their chance of disease."""
    diagnosis, reasons = LIKELY if estimate > BAND_EDGES[1] else NOT_EXCLUDED, 0
    if estimate <= BAND_EDGES[0]:
        reasons = ruling_out.reasons_against(patient, support)
        diagnosis = NOT_EXCLUDED if reasons or not_stable(patient) else UNLIKELY
    step = next_step.choose(patient, estimate, diagnosis == UNLIKELY)
    if next_step.ESTIMATE_APPLIES[step]:
        unobstructed = diagnosis == UNLIKELY or next_step.calcified_only(patient, estimate)
        prompts = next_step.prompts(patient, unobstructed)
    else:
        prompts, reasons = PROMPT.refer if patient.abnormal and step != STEP.emergency else 0, 0
    urgency = next_step.urgency(patient, step)
    return Ruling(diagnosis, step, urgency, prompts, reasons, int(ruling_out.submaximal(patient)))


def to_store(patient: Patient, ruling: Ruling) -> Decision:
    return {
        "rules": RULES_VERSION,
        "presentation": str(KNOWN["presentation"].decode(patient.presentation) or "stable"),
        "abnormal": members(SIGN, int(patient.signs)),
        "reasons": members(ruling_out.REASON, ruling.reasons),
        "prompts": members(PROMPT, ruling.prompts),
    }


@lru_cache  # the patients of a large batch share a few dozen
def advice(step: int, urgency: int, prompts: int) -> Advice:
    """Puts those three fields of a ruling in words."""
    return next_step.advice(next_step.CODES[step], next_step.URGENCIES[urgency], members(PROMPT, prompts))
