"""The answer for a patient, as it is stored and as REST gives it. docs/api.md says what each key means."""

from typing import NotRequired, TypedDict

from predictor.services.versions.serving import Disclosed


class ResultWarning(TypedDict):
    code: str
    message: str


class Guideline(TypedDict):
    likelihood: float
    range: list[float]
    band: str
    next_step: str


class _Score(TypedDict):
    interval: list[float]
    probabilities: dict[str, float]
    missing: list[str]
    warnings: list[ResultWarning]


class PatientResult(_Score):
    """What a patient in a batch gets."""

    diagnosis: str
    probability: float
    guideline: Guideline | None


class Influence(TypedDict):
    finding: str
    effect: float
    probability_without: float
    against_normal: float | None


class SuggestedTest(TypedDict):
    test: str
    label: str
    findings: list[str]
    range: list[float]
    chance_of_change: float
    information: float


class PatternPerformance(TypedDict):
    accuracy: float
    auc: float
    brier: float


class _Reasons(TypedDict):
    vote: dict[str, int]
    weighted_vote: dict[str, float]
    influences: list[Influence]
    next_tests: list[SuggestedTest]
    performance: PatternPerformance | None
    notes: list[str]


class StoredNeighbours(TypedDict):
    """Nearest first. Only the numbers of cases are kept, so that a withdrawal erases them here too."""

    cases: list[int]
    distances: list[float]
    weights: list[float]


class CaseNumber(TypedDict):
    case: int  # from 1
    distance: float


class Explanation(_Reasons):
    neighbours: StoredNeighbours
    nearest_other: CaseNumber | None


class StoredAnswer(_Score, Explanation):
    """`Prediction.answer`. The diagnosis and probability have columns of their own."""

    guideline: NotRequired[Guideline | None]  # release 0.1.0 gave none, nor any `against_normal`


class Case(CaseNumber, Disclosed):
    pass


class Neighbour(Case):
    weight: float


class Answer(_Score, _Reasons):
    """A stored answer, with its neighbours looked up."""

    guideline: Guideline | None
    neighbours: list[Neighbour]
    nearest_other: Case | None
