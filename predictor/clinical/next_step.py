"""Chooses the next step, and its urgency, for a patient who has had no angiogram.

Before any test these steps follow the 2024 ESC guideline. The rest are this product's own cautious rules.
"""

import math
from collections.abc import Iterable
from typing import Annotated, NamedTuple, TypedDict

from predictor.clinical.compilable import compilable
from predictor.clinical.diagnosis import BAND_EDGES
from predictor.clinical.numbering import (
    CALCIUM_TESTS,
    EXERCISE_TESTS,
    ISCHAEMIA,
    SCANS,
    SIGN,
    bits,
    positions,
)
from predictor.clinical.patients import (
    KNOWN_DISEASE,
    NO_SYMPTOMS,
    TYPICAL_ANGINA,
    UNSTABLE,
    Patient,
    suspect_ecg,
)

INVASIVE_ABOVE = 0.85
MARKED_ST_DEPRESSION = 3  # mm; with angina, this stands in for a high-risk Duke treadmill score
HEAVY_CALCIUM = 1000  # from here up, CT angiography is often unreadable

URGENCIES = ("today", "soon", "routine", "none")
TODAY, SOON, ROUTINE, NO_URGENCY = range(4)


class NextStep(NamedTuple):
    label: str  # a few words, for a list
    instruction: str
    test: str = ""  # the investigation that it advises, if that one's result would move the estimate
    headline: str = ""  # only where the estimate does not apply, and this stands in its place
    short_headline: str = ""


NEXT_STEPS = {
    "emergency": NextStep(
        "Emergency assessment",
        "Arrange emergency assessment today. Do not wait for outpatient tests.",
        headline="Possible acute coronary syndrome or severe ischaemia",
        short_headline="Possibly acute",
    ),
    "known_disease": NextStep(
        "Review known disease",
        "This estimate is not for a patient with known coronary disease. Review the symptoms and treatment.",
        headline="Known coronary disease: no estimate is given",
        short_headline="Known disease",
    ),
    "no_symptoms": NextStep(
        "Assess cardiovascular risk",
        "This estimate is not for a patient without symptoms. Assess cardiovascular risk instead.",
        headline="No symptoms: no estimate is given",
        short_headline="No symptoms",
    ),
    "invasive_angiography": NextStep("Invasive angiography", "Refer for invasive coronary angiography."),
    "no_test": NextStep(
        "No further coronary test",
        "No further coronary test is advised. Look for another cause, and reassess if the symptoms worsen.",
    ),
    "record_history": NextStep(
        "Complete the history", "Record age, sex and the type of chest pain. The next step depends on them."
    ),
    "treat_and_review": NextStep(
        "Treat and review", "Treat the symptoms and risk factors, and review. Test further if they persist."
    ),
    "ct_angiography": NextStep("CT angiography", "Arrange CT coronary angiography."),
    "stress_imaging": NextStep(
        "Stress imaging", "Arrange stress imaging: echo, MRI, SPECT or PET.", test="stress_imaging"
    ),
    "ct_or_imaging": NextStep(
        "CT angiography or stress imaging",
        "Arrange CT coronary angiography, or stress imaging.",
        test="stress_imaging",
    ),
    "calcium_or_ct": NextStep(
        "Calcium score or CT angiography",
        "Arrange a calcium score, or CT coronary angiography.",
        test="calcium_scan",
    ),
}
CODES, STEP = tuple(NEXT_STEPS), positions(NEXT_STEPS)
ESTIMATE_APPLIES = tuple(not step.headline for step in NEXT_STEPS.values())

# The short lines that may follow an instruction.
PROMPTS = {
    "refer": "A test is abnormal, so refer to cardiology soon.",
    "high_risk": "A scan showed high-risk ischaemia.",
    "record_ecg": "Record a resting ECG.",
    "echocardiogram": "Arrange a resting echocardiogram, if there has been none.",
    "prevention": "There is coronary atherosclerosis: review prevention.",
    "microvascular": "Microvascular or vasospastic angina is possible.",
    # These three follow only an angiogram.
    "or_imaging": "Stress imaging is the alternative.",
    "get_grade": "Get the CAD-RADS grade: left main or three-vessel disease needs angiography.",
    "revascularisation": "A specialist decides on revascularisation.",
}
PROMPT = bits(PROMPTS)
RED_FLAG = bits(("unstable", "st_elevation"))


class Advice(TypedDict):
    """A next step, as it is stored and as REST gives it. An earlier release gave only the text."""

    code: Annotated[str | None, {"choices": CODES}, "Null under earlier rules."]
    urgency: Annotated[str | None, {"choices": URGENCIES}]
    text: str


def estimate_applies(code: str | None) -> bool:
    """Says whether a number may be shown beside this advice."""
    return not (code in NEXT_STEPS and NEXT_STEPS[code].headline)


def advice(code: str, urgency: str, prompts: Iterable[str]) -> Advice:
    """Puts a next step in words, with the lines that `prompts` names after its instruction."""
    text = " ".join([NEXT_STEPS[code].instruction, *(PROMPTS[each] for each in prompts)])
    return {"code": code, "urgency": urgency, "text": text}


def instruction(given: Advice | None) -> str:
    """Returns the advice's instruction, without the reminders that follow it."""
    if not given:
        return ""
    return NEXT_STEPS[given["code"]].instruction if given["code"] else given["text"]


@compilable
def choose(patient: Patient, estimate: float, unlikely: bool) -> int:
    """Returns the first next step that fits the patient, as a position in CODES."""
    low, high = estimate <= BAND_EDGES[0], estimate > BAND_EDGES[1]
    if red_flags(patient):
        return STEP.emergency
    if patient.presentation == KNOWN_DISEASE:
        return STEP.known_disease
    if patient.presentation == NO_SYMPTOMS:
        return STEP.no_symptoms
    if warrants_angiography(patient, estimate):
        return STEP.invasive_angiography
    if unlikely:
        return STEP.no_test
    if math.isnan(patient.age + patient.sex + patient.chest_pain) and not patient.abnormal:
        return STEP.record_history
    if patient.done & SCANS:
        return STEP.treat_and_review if calcified_only(patient, estimate) else STEP.ct_angiography
    if high or patient.calcium_score >= HEAVY_CALCIUM:
        return STEP.stress_imaging
    if not low:
        return STEP.ct_or_imaging
    if patient.abnormal or patient.calcium_score >= 0 or suspect_ecg(patient):
        return STEP.ct_angiography
    return STEP.calcium_or_ct


@compilable
def urgency(patient: Patient, step: int) -> int:
    """Returns the step's urgency for this patient, as a position in URGENCIES."""
    if step == STEP.emergency:
        return TODAY
    if step == STEP.no_test:
        return NO_URGENCY
    return SOON if step == STEP.invasive_angiography or patient.abnormal else ROUTINE


@compilable
def red_flags(patient: Patient) -> int:
    """Returns the findings that call for emergency assessment, as a bit set of RED_FLAG."""
    unstable, st_elevation = patient.presentation == UNSTABLE, bool(patient.signs & SIGN.st_elevation)
    return RED_FLAG.unstable * unstable | RED_FLAG.st_elevation * st_elevation


@compilable
def warrants_angiography(patient: Patient, estimate: float) -> bool:
    """Says whether the tests call for invasive angiography with no other test first."""
    return bool(
        patient.high_risk_ischaemia == 1
        or (patient.signs & SIGN.exercise_angina and patient.st_depression >= MARKED_ST_DEPRESSION)
        or (patient.signs & ISCHAEMIA and estimate > BAND_EDGES[1])
        or (patient.abnormal & EXERCISE_TESTS and estimate > INVASIVE_ABOVE)
    )


@compilable
def calcified_only(patient: Patient, estimate: float) -> bool:
    """Says whether there is calcium, but the estimate is low and a scan has shown no ischaemia."""
    no_ischaemia = patient.done & SCANS and not patient.abnormal & (SCANS | EXERCISE_TESTS)
    return bool(no_ischaemia and patient.abnormal & CALCIUM_TESTS and estimate <= BAND_EDGES[0])


@compilable
def prompts(patient: Patient, unobstructed: bool) -> int:
    """Returns the reminders that follow from the findings alone, as a bit set of PROMPT.

    `unobstructed` says that obstruction is unlikely, or was not found.
    """
    found, uninterpretable = 0, patient.ecg_uninterpretable == 1
    if patient.high_risk_ischaemia == 1:
        found |= PROMPT.high_risk
    if math.isnan(patient.resting_ecg) and not uninterpretable:
        found |= PROMPT.record_ecg
    if patient.dyspnoea == 1 or patient.resting_ecg > 0 or uninterpretable:
        found |= PROMPT.echocardiogram
    if patient.calcium_score > 0 or patient.abnormal & CALCIUM_TESTS:
        found |= PROMPT.prevention
    if unobstructed and (patient.chest_pain == TYPICAL_ANGINA or patient.abnormal & SCANS):
        found |= PROMPT.microvascular
    return found
