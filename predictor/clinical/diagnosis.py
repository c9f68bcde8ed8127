"""From a probability to a diagnosis and its words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical import guideline, ruling_out
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.finding import Finding
from predictor.clinical.guideline import Likelihoods
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import Patients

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

# The findings that the guideline or the rules for ruling out read, whatever the model uses.
BEARING = frozenset(
    (
        *("age", "sex", "chest_pain", "dyspnoea", *guideline.RISK_FACTORS),
        "max_heart_rate",
        *(name for name in ruling_out.POSITIVE_TESTS if name in KNOWN),
    )
)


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


@dataclass(frozen=True)
class Diagnoses:
    """Each array is by patient."""

    patients: Patients
    bands: Ints  # positions in BANDS
    bars: dict[str, Bools]  # by the keys of `ruling_out.BARS`, whatever the probability
    positive: Bools  # any test is
    guideline: Likelihoods

    def rows(self, chosen: slice) -> "Diagnoses":
        return Diagnoses(
            Patients(self.patients.findings, self.patients.values[chosen]),
            self.bands[chosen],
            {name: applies[chosen] for name, applies in self.bars.items()},
            self.positive[chosen],
            Likelihoods(self.guideline.low[chosen], self.guideline.high[chosen]),
        )


def diagnose(
    findings: Sequence[Finding],
    values: Floats,
    probability: Floats,
    far: Bools,
    *,
    used: Sequence[Finding],
    calibrated: bool,
) -> Diagnoses:
    """The coronary diagnosis of each patient, wherever one is given or counted.

    `values` is patient by finding, and holds all that is recorded. `used` are the model's own findings.
    `probability` is the model's, of disease, and `far` marks the patients whom no stored case is close to.
    """
    patients = Patients(findings, values)
    likelihoods = guideline.likelihoods(patients)
    bars = ruling_out.positive_tests(patients)
    positive = np.logical_or.reduce(list(bars.values()))
    bars |= {"no_close_case": far, "uncalibrated": np.full(len(values), not calibrated)}
    incomplete = None if any(finding.known for finding in used) else _lacks_any(findings, values, used)
    lacking = ruling_out.lacking_grounds(patients, likelihoods.high, incomplete)
    # Beside a positive test, what else is lacking is no longer the reason.
    negative = ~positive
    bars |= {name: applies & negative for name, applies in lacking.items()}
    barred = np.logical_or.reduce(list(bars.values()))
    return Diagnoses(patients, band(probability, barred), bars, positive, likelihoods)


def _lacks_any(findings: Sequence[Finding], values: Floats, needed: Sequence[Finding]) -> Bools:
    names = {finding.name for finding in needed}
    recorded = ~np.isnan(values[:, [finding.name in names for finding in findings]])
    return np.less(recorded.sum(axis=1), len(names))


def band(probability: Floats, barred: Bools) -> Ints:
    """Positions in BANDS."""
    return np.maximum(np.searchsorted(BAND_EDGES, probability), barred)


def in_100(probability: float, edges: Sequence[float] = BAND_EDGES) -> int:
    """A probability as patients in 100. Never 0 or 100, and never rounded across a band edge."""
    count = round(probability * 100)
    if count / 100 in edges and probability > count / 100:
        count += 1
    return min(max(count, 1), 99)
