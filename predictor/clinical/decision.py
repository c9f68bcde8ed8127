"""Decides the diagnosis, its reasons and the next step for a patient with suspected coronary disease.

`decide` is a pure function of the findings and the estimate. An assessment stores what it returned, with
RULES_VERSION, and is never decided again. Pages, REST, batches, letters, cards and FHIR only put it in words.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import compress
from typing import Annotated, NamedTuple, TypedDict

import numpy as np

from predictor.clinical import guideline, next_step, ruling_out
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.diagnosis import BAND_EDGES, UNLIKELY
from predictor.clinical.guideline import Likelihoods
from predictor.clinical.investigations import INVESTIGATIONS, SIGNS
from predictor.clinical.known import KNOWN
from predictor.clinical.next_step import PROMPTS, Advice, NextSteps
from predictor.clinical.patients import Patients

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
_EDGES = np.array(BAND_EDGES)


class Decision(TypedDict):
    """Holds the codes of one patient's decision, as they are stored beside its diagnosis and advice."""

    rules: Annotated[int, "The version of the rules that decided."]
    presentation: Annotated[str, "As it counted, which a chart that shows known disease can change."]
    abnormal: Annotated[list[str], "The abnormal test results."]  # keys of `investigations.SIGNS`
    reasons: Annotated[list[str], "Why it is not `unlikely`."]  # keys of `ruling_out.REASONS`
    prompts: Annotated[list[str], "The advice's further lines."]  # keys of `next_step.PROMPTS`


class Decisions(NamedTuple):
    """Holds the decisions for several patients."""

    patients: Patients
    likelihoods: Likelihoods
    diagnoses: Ints  # positions in `diagnosis.BANDS`
    reasons: dict[str, Bools]  # by the keys of `ruling_out.REASONS`, whatever the estimate
    not_ruled_out: Bools  # the estimate applies and is low, but for those reasons it is not "unlikely"
    next: NextSteps

    def of(self, row: int) -> Decision:
        reasons = self.reasons if self.not_ruled_out[row] else {}
        presentation = KNOWN["presentation"].decode(self.patients["presentation"][row])
        return {
            "rules": RULES_VERSION,
            "presentation": str(presentation or "stable"),
            "abnormal": list(compress(SIGNS, self.patients.signs[:, row].tolist())),
            "reasons": [code for code, applies in reasons.items() if applies[row]],
            "prompts": list(compress(PROMPTS, self.next.prompts[:, row].tolist())),
        }

    def advice(self, rows: slice = slice(None)) -> Iterable[Advice]:
        codes, urgencies, prompts = (each[..., rows].tolist() for each in self.next)
        return map(_advice, codes, urgencies, *prompts)


def decide(
    patients: Patients,
    likelihoods: Likelihoods,
    estimate: Floats,
    *,
    far: Bools,
    calibrated: bool = True,
    own_findings_complete: Bools | None = None,
) -> Decisions:
    """Applies the rules to each `estimate` of disease. `far` marks the patients with no close stored case.

    `own_findings_complete` is explained in `ruling_out.reasons_against`.
    """
    reasons = ruling_out.reasons_against(patients, likelihoods, own_findings_complete)
    reasons |= {"no_close_case": far, "uncalibrated": np.full(len(patients), not calibrated)}
    excluded = np.logical_or.reduce([*reasons.values(), ~patients.stable])
    bands = _EDGES.searchsorted(estimate)
    diagnoses = np.maximum(bands, excluded)
    steps = next_step.next_steps(patients, estimate, unlikely=diagnoses == UNLIKELY)
    not_ruled_out = (diagnoses != bands) & steps.estimate_applies
    return Decisions(patients, likelihoods, diagnoses, reasons, not_ruled_out, steps)


@lru_cache  # the patients of a large batch share a few dozen
def _advice(step: int, urgency: int, *prompts: bool) -> Advice:
    return next_step.advice(next_step.CODES[step], next_step.URGENCIES[urgency], compress(PROMPTS, prompts))
