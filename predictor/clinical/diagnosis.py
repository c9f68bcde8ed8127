"""Defines the outcome that a model estimates, its diagnoses, and their wording."""

from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Outcome:
    """Says what a dataset's label means. This, and not its columns, decides how a result is worded."""

    coronary: bool
    name: str
    classes: tuple[str, ...]

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return BANDS if self.coronary else self.classes

    def headline(self, diagnosis: str) -> str:
        if self.coronary:
            return f"Obstructive {self.name.lower()} is {self.words(diagnosis).lower()}"
        return f"{self.name}: most likely {diagnosis}"

    def words(self, diagnosis_or_class: str) -> str:
        if not self.coronary:
            return diagnosis_or_class
        words = {"absent": "No disease", "present": "Disease"}.get(diagnosis_or_class)
        return words or diagnosis_or_class.replace("_", " ").capitalize()


CORONARY = Outcome(True, CORONARY_NAME, CORONARY_CLASSES)


def in_100(probability: float, edges: Sequence[float] = BAND_EDGES) -> int:
    """Rounds a probability to patients in 100. It never gives 0 or 100, nor rounds across a band's edge."""
    count = round(probability * 100)
    if count / 100 in edges and probability > count / 100:
        count += 1
    return min(max(count, 1), 99)
