"""Decides the conclusion after a CT or invasive angiogram, and the next step that follows from it.

The steps for each grade follow published summaries of CAD-RADS. The rest are this product's own rules.
`conclude` is a pure function. A work-up stores what it returned, and pages only put that in words.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from predictor.clinical import next_step
from predictor.clinical.cad_rads import NOT_DIAGNOSTIC
from predictor.clinical.decision import RULES_VERSION
from predictor.clinical.diagnosis import BAND_EDGES
from predictor.clinical.next_step import NEXT_STEPS, PROMPT, Advice
from predictor.clinical.numbering import SCANS, members
from predictor.clinical.patients import Patient
from predictor.clinical.plans import INVASIVE


class Angiogram(NamedTuple):
    method: str  # "ct", "invasive", or empty if it was not stated
    outcome: str  # empty for a CT that was not diagnostic
    cad_rads: str = ""


class Kind(NamedTuple):
    label: str  # a few words, for a list
    headline: str


KINDS = {
    "emergency": Kind(NEXT_STEPS["emergency"].short_headline, NEXT_STEPS["emergency"].headline),
    "clear": Kind("No plaque", "No coronary plaque or narrowing"),
    "plaque": Kind("Non-obstructive disease", "Coronary artery disease that is not obstructive"),
    "not_obstructive": Kind("No obstructive disease", "No obstructive coronary artery disease"),
    "obstructive": Kind("Obstructive disease", "Obstructive coronary artery disease"),
    "severe": Kind("Severe disease", "Severe obstructive coronary artery disease"),
    "confirmed": Kind("Confirmed disease", "Obstructive coronary artery disease is confirmed"),
    "not_diagnostic": Kind("CT not diagnostic", "The CT angiogram was not diagnostic"),
}
_KIND_OF_GRADE = {
    "0": "clear",
    "1": "plaque",
    "2": "plaque",
    "3": "obstructive",
    "4a": "severe",
    "4b": "severe",
    "5": "severe",
    NOT_DIAGNOSTIC: "not_diagnostic",
}
_UNOBSTRUCTED = ("clear", "plaque", "not_obstructive")


class StoredConclusion(TypedDict):
    """Gives the shape of the JSON in `WorkUp.angiogram_conclusion`."""

    kind: str  # a key of KINDS
    advice: Advice
    prompts: list[str]  # keys of `next_step.PROMPTS`
    alternative: str | None  # the code of another step that would do as well
    rules: int | None  # None for an outcome that was recorded before there were rules


class _Step(NamedTuple):
    code: str
    urgency: str
    prompt: str = ""
    alternative: str | None = None


_NO_TEST = _Step("no_test", "none")
_TREAT = _Step("treat_and_review", "routine")
_ANGIOGRAPHY = _Step("invasive_angiography", "soon")


def conclude(
    angiograms: Sequence[Angiogram], patient: Patient, estimate: float, *, emergency: bool = False
) -> StoredConclusion:
    """Concludes for one patient from the last of `angiograms`, which is the one that decides.

    `emergency` says that a finding still calls for emergency assessment, which leads over any angiogram.
    """
    if emergency:
        return _stored("emergency", _Step("emergency", "today"), [])
    kind = _kind_of(angiograms[-1])
    prompts = next_step.prompts(patient, unobstructed=kind in _UNOBSTRUCTED)
    if any(map(_shows_plaque, angiograms)):
        prompts |= PROMPT.prevention
    plaque = bool(prompts & PROMPT.prevention)
    step = _next_step(kind, angiograms[-1].cad_rads, patient, estimate, plaque=plaque)
    return _stored(kind, step, [code for code in (step.prompt, *members(PROMPT, prompts)) if code])


def _kind_of(angiogram: Angiogram) -> str:
    if angiogram.cad_rads:
        return _KIND_OF_GRADE[angiogram.cad_rads]
    if angiogram.outcome != "present":
        return "not_obstructive"
    return "confirmed" if angiogram.method == INVASIVE else "obstructive"


def _shows_plaque(angiogram: Angiogram) -> bool:
    return _kind_of(angiogram) not in ("clear", "not_obstructive", "not_diagnostic")


def _next_step(kind: str, grade: str, patient: Patient, estimate: float, *, plaque: bool) -> _Step:
    """Chooses the next step. `plaque` says that calcium or an angiogram has shown some atherosclerosis."""
    scanned, abnormal_scan = patient.done & SCANS, patient.abnormal & SCANS
    ischaemic = abnormal_scan or next_step.warrants_angiography(patient, estimate)
    match kind:
        case "clear":
            return _TREAT if abnormal_scan else _NO_TEST
        case "plaque":
            return _TREAT
        case "not_obstructive":
            return _TREAT if plaque or abnormal_scan else _NO_TEST
        case "obstructive":
            step = _ANGIOGRAPHY if ischaemic else _TREAT if scanned else _Step("stress_imaging", "soon")
            return step if grade else _Step(step.code, "soon", "get_grade")
        case "severe" if grade == "4a" and not scanned:
            return _Step("invasive_angiography", "soon", "or_imaging", alternative="stress_imaging")
        case "severe":
            return _ANGIOGRAPHY
        case "confirmed":
            return _Step("treat_and_review", "soon", "revascularisation")
        case _:
            if ischaemic or (scanned and estimate > BAND_EDGES[0]):
                return _ANGIOGRAPHY
            return _TREAT if scanned else _Step("stress_imaging", "routine")


def _stored(kind: str, step: _Step, prompts: list[str]) -> StoredConclusion:
    return {
        "kind": kind,
        "advice": next_step.advice(step.code, step.urgency, prompts),
        "prompts": prompts,
        "alternative": step.alternative,
        "rules": RULES_VERSION,
    }
