"""Defines the outcome that a model estimates, its diagnoses, and their wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from predictor.clinical.plans import OTHER, PLANS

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
    """Says what a dataset's label means. This, and not its columns, decides how a result is worded.

    Any outcome but coronary disease is known only by its name and its classes.
    """

    name: str
    classes: tuple[str, ...]

    coronary: ClassVar[bool] = False
    # The kinds of angiogram that can confirm it. Without any, a clinician simply states the outcome.
    angiograms: ClassVar[tuple[str, ...]] = ()
    plans: ClassVar[tuple[str, ...]] = (OTHER,)  # the codes of those that a clinician can record
    expected_findings: ClassVar[tuple[str, ...]] = ()  # a reader must be told if a model does without one
    caveats_for_patients: ClassVar[tuple[str, ...]] = ()  # what its chance must not be mistaken for
    snomed: ClassVar[tuple[tuple[str, str], ...]] = ()  # each SNOMED CT code for it, with that code's term

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return self.classes

    @property
    def meaning(self) -> str:
        return f"“{self.name}”"

    @property
    def intended_use(self) -> str:
        return (
            f"This estimates “{self.name}” from the most similar past cases. It is not for any other "
            "question, or for patients unlike those cases, and it has no regulatory clearance."
        )

    @property
    def use_in_brief(self) -> str:
        return f"It estimates “{self.name}”, and answers no other question."

    def is_same_as(self, other: "Outcome") -> bool:
        """Says whether the two ask one question, even if only one of them has met a rare class."""
        return type(self) is type(other) and self.name.casefold() == other.name.casefold()

    def headline(self, diagnosis: str) -> str:
        return f"{self.name}: most likely {diagnosis}"

    def tone(self, diagnosis: str) -> str:
        """Returns the colour of a diagnosis. Nothing says which of an unknown outcome's classes is bad."""
        return "info"

    def words(self, diagnosis_or_class: str) -> str:
        return diagnosis_or_class

    def title(self, event: str) -> str:
        """Names a class so that it can stand alone, as in a patient's record."""
        return f"{self.name}: {event}"

    def noun(self, event: str) -> str:
        """Names a class so that it can follow "have", as in "patients like this one have ..."."""
        return f"the outcome “{event}”"

    def noun_for_patients(self, event: str) -> str:
        return f"the result “{event}”"

    def after_chance(self, event: str) -> str:
        """Returns what must follow "58 in 100" for a reader to know what that is the chance of."""
        return f" for “{event}”"

    def reported_class(self, diagnosis: str) -> str:
        """Returns the class whose probability is stored with this diagnosis."""
        return diagnosis


class CoronaryOutcome(Outcome):
    """Obstructive coronary disease has a pathway: the chain, three diagnoses, a next step and angiograms."""

    coronary = True
    angiograms = ("ct", "invasive")
    plans = tuple(PLANS)
    expected_findings = ("age", "sex")
    caveats_for_patients = ("It is not your chance of having a heart attack.",)
    snomed = (("53741008", "Coronary arteriosclerosis"),)
    diagnoses = BANDS
    meaning = CORONARY_MEANING.lower()
    intended_use = INTENDED_USE
    use_in_brief = (
        "Adults with stable chest pain or breathlessness, and no known coronary disease. It estimates the "
        "chance of obstructive disease now. It is not for acute pain or screening."
    )

    def headline(self, diagnosis: str) -> str:
        return f"Obstructive {self.name.lower()} is {self.words(diagnosis).lower()}"

    def tone(self, diagnosis: str) -> str:
        return {"likely": "danger", "not_excluded": "warning"}.get(diagnosis, "info")

    def title(self, event: str) -> str:
        return "Obstructive coronary artery disease at the time of assessment"

    def words(self, diagnosis_or_class: str) -> str:
        words = {"absent": "No disease", "present": "Disease"}.get(diagnosis_or_class)
        return words or diagnosis_or_class.replace("_", " ").capitalize()

    def noun(self, event: str) -> str:
        return "obstructive disease"

    def noun_for_patients(self, event: str) -> str:
        return "a narrowed artery"

    def after_chance(self, event: str) -> str:
        return ""

    def reported_class(self, diagnosis: str) -> str:
        return "present"


CORONARY = CoronaryOutcome(CORONARY_NAME, CORONARY_CLASSES)


def in_100(probability: float, edges: Sequence[float] = BAND_EDGES) -> int:
    """Rounds a probability to patients in 100. It never gives 0 or 100, nor rounds across a band's edge."""
    count = round(probability * 100)
    if count / 100 in edges and probability > count / 100:
        count += 1
    return min(max(count, 1), 99)
