"""Gives the clinical rules one patient's known findings and test results, as a record.

Each finding is a field that holds its code. One that is not recorded is NaN, and every comparison with NaN is
false. So `patient.vessels > 0` means "recorded, and above 0", and `patient.smoking != 0` means "present, or
not recorded".
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predictor.clinical.compilable import compilable
from predictor.clinical.finding import Finding, Value
from predictor.clinical.investigations import LEAST_ST_SHIFT
from predictor.clinical.known import KNOWN
from predictor.clinical.numbering import NUMBERED_SIGNS, NUMBERED_TESTS, SCANS

STABLE, UNSTABLE, KNOWN_DISEASE, NO_SYMPTOMS = range(4)  # the codes of `presentation`
ATYPICAL_ANGINA, TYPICAL_ANGINA = 2, 3  # a chest pain's code is its number of anginal features
CONTRADICTION = "High-risk ischaemia cannot be recorded beside scans that are all normal."

_ABNORMAL = KNOWN["stress_imaging"].encode("abnormal")
_ST_T_ABNORMALITY = KNOWN["resting_ecg"].encode("st_t_abnormality")

# These fields follow the findings. Each is a bit set: of findings, of signs, and then three of tests.
_SETS = ("recorded", "signs", "done", "abnormal", "normal")
# The field `codes` lies over the findings' own fields, and so gives the same codes by position in KNOWN.
_FIELDS = {
    "names": [*KNOWN, *_SETS, "codes"],
    "formats": [*["f8"] * len(KNOWN), *["i8"] * len(_SETS), ("f8", len(KNOWN))],
    "offsets": [*range(0, 8 * (len(KNOWN) + len(_SETS)), 8), 0],
    "aligned": True,
}
PATIENT = np.dtype((np.record, _FIELDS))
Patient = np.record
# A function that takes these reads fields by subscript, and so also answers for a whole array of patients.
Patients = Patient | NDArray[np.record]


def patient_with(findings: Mapping[Finding, Value]) -> Patient:
    known = {finding.name: finding.encode(value) for finding, value in findings.items() if finding.known}
    patient = np.zeros(1, PATIENT)[0]
    patient.codes[:] = [known.get(name, math.nan) for name in KNOWN]
    interpret(patient)
    return patient


@compilable
def interpret(patient: Patient) -> None:
    """Changes the codes that count as something other than what was recorded, and fills in the bit sets."""
    if -LEAST_ST_SHIFT < patient.st_depression < 0:
        patient.st_depression = 0
    if patient.ecg_uninterpretable == 1:
        patient.st_slope = math.nan
        if patient.st_depression >= 0:
            patient.st_depression = math.nan
    _read_tests(patient)
    if patient.high_risk_ischaemia == 1 and not patient.done & SCANS:
        patient.stress_imaging = _ABNORMAL
        _read_tests(patient)


@compilable
def _read_tests(patient: Patient) -> None:
    codes, recorded, signs, done, abnormal, normal = patient.codes, 0, 0, 0, 0, 0
    for position in range(len(codes)):
        recorded |= (not math.isnan(codes[position])) << position
    for sign in NUMBERED_SIGNS:
        if sign.low <= codes[sign.finding] <= sign.high:
            signs, abnormal = signs | sign.bit, abnormal | sign.test
    for test in NUMBERED_TESTS:
        if recorded & test.findings:
            done |= test.bit
            if recorded & test.needs == test.needs and not abnormal & test.bit:
                normal |= test.bit
    patient.recorded, patient.signs = recorded, signs
    patient.done, patient.abnormal, patient.normal = done, abnormal, normal


@compilable
def suspect_ecg(patient: Patient) -> bool:
    """Says whether the resting ECG has an ST-T abnormality or an uninterpretable ST segment."""
    return patient.resting_ecg == _ST_T_ABNORMALITY or patient.ecg_uninterpretable == 1


@compilable
def not_stable(patient: Patients) -> Any:
    """Says whether the presentation is anything but stable. One that is not recorded counts as stable."""
    return patient["presentation"] > STABLE


def contradictory(patient: Patients) -> Any:
    """Says whether the findings cannot all be true. CONTRADICTION says why."""
    return (patient["high_risk_ischaemia"] == 1) & (patient["abnormal"] & SCANS == 0)
