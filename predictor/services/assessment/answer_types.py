"""The answer for a patient, as it is stored and as REST gives it. docs/api.md says what each key means."""

from typing import TypedDict

from predictor.clinical.decision import Decision
from predictor.clinical.next_step import Advice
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
    advice: Advice | None  # None for an outcome other than coronary disease
    guideline: Guideline | None


class PatientResult(_Score):
    """What a patient in a batch gets."""

    diagnosis: str
    probability: float


class Step(TypedDict):
    """One step of a coronary estimate."""

    step: str  # one of `chain.STEPS`; or "vote", for a version whose whole estimate is the cases' vote
    source: str
    findings: list[str]
    probability: float  # after this step
    note: str | None  # a key of `chain.NOTES`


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
    normal_and_abnormal: list[float] | None  # the estimate after each of those two results
    chance_of_change: float
    information: float


class PatternPerformance(TypedDict):
    accuracy: float
    auc: float
    brier: float


class _Reasons(TypedDict):
    steps: list[Step]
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

    decision: Decision | None  # None for another outcome, and for a result of the earlier rules


class Case(CaseNumber, Disclosed):
    pass


class Neighbour(Case):
    weight: float


class Answer(_Score, _Reasons):
    """A stored answer, with its neighbours looked up."""

    decision: Decision | None
    neighbours: list[Neighbour]
    nearest_other: Case | None
