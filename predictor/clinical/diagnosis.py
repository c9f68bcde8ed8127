"""From a probability to a diagnosis and its words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.finding import Finding

CORONARY_NAME = "Coronary artery disease"
CORONARY_MEANING = "More than 50% narrowing of a major coronary artery on angiography"
CORONARY_CLASSES = ("absent", "present")
INTENDED_USE = (
    "This estimates the chance that angiography would show more than 50% narrowing of a major coronary "
    "artery now, not the risk of a future heart attack. It is not for screening or for acute chest pain, "
    "and it has no regulatory clearance."
)

BANDS = ("unlikely", "not_excluded", "likely")
UNLIKELY, NOT_EXCLUDED, LIKELY = range(3)
# The top of `unlikely` and of `not_excluded`; both are band edges in the ESC 2024 guideline.
BAND_EDGES = (0.15, 0.5)

# A low probability rules nothing out when one of these holds.
BARS_TO_RULING_OUT = {
    "st_elevation": "there is ST elevation",
    "no_close_case": "no stored case is close to this patient",
    "key_finding_missing": "chest pain or an exercise-test finding is not recorded",
    "finding_missing": "a finding that this model uses is not recorded",
    "uncalibrated": "this version gives only the share of a few neighbours' votes",
}
# A clinician must be told when one of these is recorded and the model passes over it.
TELLING_FINDINGS = ("chest_pain", "exercise_angina", "st_depression")


@dataclass(frozen=True)
class Outcome:
    """What a dataset's label means. This, not its columns, decides how a result is worded."""

    coronary: bool
    name: str
    classes: tuple[str, ...]

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return BANDS if self.coronary else self.classes

    def headline(self, diagnosis: str) -> str:
        if self.coronary:
            return f"{self.name} is {self.words(diagnosis).lower()}"
        return f"{self.name}: most likely {diagnosis}"

    def words(self, diagnosis_or_class: str) -> str:
        if not self.coronary:
            return diagnosis_or_class
        words = {"absent": "No disease", "present": "Disease"}.get(diagnosis_or_class)
        return words or diagnosis_or_class.replace("_", " ").capitalize()


CORONARY = Outcome(True, CORONARY_NAME, CORONARY_CLASSES)


def bars_to_ruling_out(
    findings: Sequence[Finding], values: Floats, st_depression: Floats, far: Bools, *, calibrated: bool
) -> dict[str, Bools]:
    """Which patients each bar applies to.

    `findings` and `values` are the model's. ST depression comes apart from them, because elevation is a red
    flag whether or not the model uses it.
    """
    key = [finding.name == "chest_pain" or finding.test == "exercise_test" for finding in findings]
    # A hospital's own columns may hold the symptoms under any name, and then every one could be the key.
    missing, needed = ("key_finding_missing", values[:, key]) if any(key) else ("finding_missing", values)
    bars = {
        "st_elevation": st_depression < 0,
        "no_close_case": far,
        missing: np.logical_or.reduce(np.isnan(needed), axis=1),
    }
    return bars if calibrated else bars | {"uncalibrated": np.ones(len(values), bool)}


def band(probability: Floats, barred: Bools) -> Ints:
    """Positions in BANDS."""
    return np.maximum(np.searchsorted(BAND_EDGES, probability), barred)


def in_100(probability: float) -> int:
    """A probability as patients in 100. Never 0 or 100, and never rounded across a band edge."""
    count = round(probability * 100)
    if count / 100 in BAND_EDGES and probability > count / 100:
        count += 1
    return min(max(count, 1), 99)
