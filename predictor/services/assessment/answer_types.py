"""Gives the shape of a patient's answer, as stored and over REST. docs/api.md explains each key."""

from typing import Annotated, TypedDict

from predictor.clinical import chain, chain_steps, guideline
from predictor.clinical.decision import Decision
from predictor.clinical.next_step import Advice
from predictor.services.versions.serving import Disclosed

# api/response_schemas.py turns what `Annotated` holds into the OpenAPI schema.
Diagnosis = Annotated[str, "`unlikely`, `not_excluded` or `likely`; or another outcome's likeliest class."]
Probability = Annotated[float, {"min_value": 0, "max_value": 1}]
TWO = {"min_length": 2, "max_length": 2}


class ResultWarning(TypedDict):
    code: str
    message: str


class Guideline(TypedDict):
    likelihood: Annotated[Probability, "The top of `range`."]
    range: Annotated[list[float], TWO, "Over the risk factors and symptoms that are unknown."]
    band: Annotated[str, {"choices": guideline.BANDS}]
    next_step: Annotated[str, "The same as `advice.text`."]


class _Score(TypedDict):
    interval: Annotated[list[float], TWO, "The 95% interval of the probability."]
    probabilities: dict[str, float]
    missing: list[str]
    warnings: list[ResultWarning]
    advice: Annotated[Advice | None, "The next step. Null for an outcome other than coronary disease."]
    guideline: Annotated[Guideline | None, "ESC 2024. It needs age, sex, and chest pain or dyspnoea."]


class PatientResult(_Score):
    """What a patient in a batch gets."""

    diagnosis: Diagnosis
    probability: Probability


class Step(TypedDict):
    """One step of a coronary estimate."""

    step: Annotated[str, {"choices": [*chain.STEPS, "vote"]}, "`vote` if the vote is all there is."]
    source: Annotated[str, {"choices": ["guideline", "cases", "published", "recalibration"]}]
    findings: list[str]
    probability: Annotated[float, "The probability after this step."]
    note: Annotated[str | None, {"choices": list(chain_steps.NOTES)}]


class Influence(TypedDict):
    finding: str
    effect: Annotated[float, "The probability, less `probability_without`."]
    probability_without: Annotated[float, "Had this finding not been recorded."]
    against_normal: Annotated[
        float | None, "The probability, less that with this finding at its normal value."
    ]


class SuggestedTest(TypedDict):
    test: str
    label: str
    findings: list[str]
    range: Annotated[list[float], TWO, "Where 9 in 10 similar cases' results would move the probability."]
    normal_and_abnormal: Annotated[list[float] | None, TWO, "The probability after each such result."]
    chance_of_change: Annotated[float, "The chance that its result changes the diagnosis."]
    information: Annotated[float, "The expected information gain, in bits."]


class PatternPerformance(TypedDict):
    accuracy: float
    auc: float
    brier: float


class _Reasons(TypedDict):
    steps: Annotated[list[Step], "How a coronary estimate was reached."]
    vote: dict[str, int]
    weighted_vote: dict[str, float]
    influences: list[Influence]
    next_tests: list[SuggestedTest]
    performance: Annotated[PatternPerformance | None, "Cross-validated, without the `missing` findings."]
    notes: list[str]


class StoredNeighbours(TypedDict):
    """Lists the neighbours, nearest first. It keeps only their numbers, so a withdrawal erases them too."""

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
    """Gives the shape of `Prediction.answer`. The diagnosis and probability have columns of their own."""

    decision: Decision | None  # None for another outcome, and for a result of the earlier rules


class Case(CaseNumber, Disclosed):
    """A stored case that is near the patient. Its `outcome` and `findings` are null once it is withdrawn."""


class Neighbour(Case):
    weight: Annotated[float, "Its share of the voting weight."]


class Answer(_Score, _Reasons):
    """A stored answer, with its neighbours looked up."""

    decision: Annotated[Decision | None, "Null under earlier rules, or for another outcome."]
    neighbours: list[Neighbour]
    nearest_other: Annotated[Case | None, "The nearest case with another outcome."]
