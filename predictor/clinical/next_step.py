"""Chooses the next step, and its urgency, for a patient who has had no angiogram.

Before any test these steps follow the 2024 ESC guideline. The rest are this product's own cautious rules.
"""

from collections.abc import Iterable
from typing import Annotated, NamedTuple, TypedDict

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.diagnosis import BAND_EDGES
from predictor.clinical.patients import KNOWN_DISEASE, NO_SYMPTOMS, UNSTABLE, Patients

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
CODES = tuple(NEXT_STEPS)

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


class Advice(TypedDict):
    """A next step, as it is stored and as REST gives it. An earlier release gave only the text."""

    code: Annotated[str | None, {"choices": CODES}, "Null under earlier rules."]
    urgency: Annotated[str | None, {"choices": URGENCIES}]
    text: str


class NextSteps(NamedTuple):
    """Holds the next step of each of several patients."""

    codes: Ints  # positions in CODES
    urgencies: Ints  # positions in URGENCIES
    prompts: Bools  # prompt by patient, in the order of the first PROMPTS

    @property
    def estimate_applies(self) -> Bools:
        return _ESTIMATE_APPLIES[self.codes]


_ESTIMATE_APPLIES = np.array([not step.headline for step in NEXT_STEPS.values()])
_POSITION = {code: position for position, code in enumerate(CODES)}
_FIXED_URGENCY = {"emergency": TODAY, "invasive_angiography": SOON, "no_test": NO_URGENCY}
# By step, and then by whether a test is abnormal.
_URGENCIES = np.array([[_FIXED_URGENCY.get(code, each) for each in (ROUTINE, SOON)] for code in CODES])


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


def red_flags(patients: Patients) -> dict[str, Bools]:
    """Marks the patients who have each of the findings that call for emergency assessment."""
    return {"unstable": patients["presentation"] == UNSTABLE, "st_elevation": patients.sign("st_elevation")}


def warrants_angiography(patients: Patients, estimate: Floats) -> Bools:
    """Marks the patients whose tests call for invasive angiography with no other test first."""
    return (
        (patients["high_risk_ischaemia"] == 1)
        | (patients.sign("exercise_angina") & (patients["st_depression"] >= MARKED_ST_DEPRESSION))
        | (patients.ischaemia_on_scan & (estimate > BAND_EDGES[1]))
        | (patients.any_abnormal("exercise") & (estimate > INVASIVE_ABOVE))
    )


def next_steps(patients: Patients, estimate: Floats, unlikely: Bools) -> NextSteps:
    """Gives each patient the first row of the table that fits them."""
    presentation, abnormal = patients["presentation"], patients.abnormal_test
    low, scanned = estimate <= BAND_EDGES[0], patients.any_done("scan")
    history_missing = np.isnan(patients["age"] + patients["sex"] + patients["chest_pain"])
    no_ischaemia = scanned & ~(patients.any_abnormal("scan") | patients.any_abnormal("exercise"))
    calcified_only = no_ischaemia & low & patients.any_abnormal("calcium")
    table = (
        ("emergency", np.logical_or(*red_flags(patients).values())),
        ("known_disease", presentation == KNOWN_DISEASE),
        ("no_symptoms", presentation == NO_SYMPTOMS),
        ("invasive_angiography", warrants_angiography(patients, estimate)),
        ("no_test", unlikely),
        ("record_history", history_missing & ~abnormal),
        ("treat_and_review", calcified_only),
        ("ct_angiography", scanned),
        ("stress_imaging", (estimate > BAND_EDGES[1]) | (patients["calcium_score"] >= HEAVY_CALCIUM)),
        ("ct_or_imaging", ~low),
        ("ct_angiography", abnormal | patients.recorded("calcium_score") | patients.suspect_ecg),
        ("calcium_or_ct", low),
    )
    first_row = np.array([fits for _, fits in table]).argmax(axis=0)
    codes = np.array([_POSITION[code] for code, _ in table])[first_row]

    applies = _ESTIMATE_APPLIES[codes]
    refer = abnormal & ~applies & (codes != _POSITION["emergency"])
    further = np.array(list(prompts(patients, unobstructed=unlikely | calcified_only).values())) & applies
    return NextSteps(codes, _URGENCIES[codes, abnormal.view(np.int8)], np.concatenate([[refer], further]))


def prompts(patients: Patients, *, unobstructed: Bools) -> dict[str, Bools]:
    """Marks the patients who get each of the reminders in PROMPTS that follow from the findings alone.

    `unobstructed` marks those in whom obstruction is unlikely, or was not found.
    """
    uninterpretable = patients["ecg_uninterpretable"] == 1
    return {
        "high_risk": patients["high_risk_ischaemia"] == 1,
        "record_ecg": ~(patients.recorded("resting_ecg") | uninterpretable),
        "echocardiogram": (patients["dyspnoea"] == 1) | (patients["resting_ecg"] > 0) | uninterpretable,
        "prevention": (patients["calcium_score"] > 0) | patients.any_abnormal("calcium"),
        "microvascular": unobstructed & ((patients["chest_pain"] == 3) | patients.any_abnormal("scan")),
    }
