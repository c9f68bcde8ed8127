"""Gives the shape of an evaluation, which is stored and served as plain JSON.

Of two classes the second is the event. Every interval is `[low, high]`, at 95%. A figure that the patients
cannot give is None, as is one that a stored report never held.
"""

from typing import NotRequired, TypedDict

Interval = list[float]


class Summary(TypedDict):
    cases: int
    # accuracy, auc and brier. Two classes add sensitivity, specificity, ppv and npv (all at 50%), and
    # calibration_slope and calibration_intercept.
    metrics: dict[str, float | None]
    intervals: dict[str, Interval | None]  # by metric


class Rates(TypedDict):
    """The rates say how often the event happened, beside the mean probability that was given to it."""

    observed: float | None
    observed_interval: Interval | None
    predicted: float | None


class Threshold(TypedDict):
    """Holds the figures if every patient above this probability is called positive."""

    threshold: float
    sensitivity: float | None
    specificity: float | None
    ppv: float | None
    npv: float | None
    intervals: dict[str, Interval | None]


class RuledOut(TypedDict):
    """Counts the patients whose diagnosis was "unlikely", and those of them who had disease."""

    cases: int
    with_disease: int
    share: float | None
    interval: Interval | None


class Subgroup(Summary, Rates):
    name: str
    label: str
    rows: int
    auc: float | None
    ruled_out: NotRequired[RuledOut]  # for coronary disease


class Difference(TypedDict):
    """Holds two AUCs on the same patients, and the first less the second."""

    cases: int
    first: float
    second: float
    difference: float
    interval: Interval


class GuidelineBaseline(TypedDict):
    """Sets the model beside the guideline, on the patients who have its likelihood."""

    model: Summary
    guideline: Summary
    model_rates: Rates
    guideline_rates: Rates
    auc_difference: Difference | None  # the model's less the guideline's
    # Whether the model was given only the findings that the guideline reads. Monitoring judges what
    # clinicians were told, so there it had them all, as it did in earlier releases.
    same_findings: NotRequired[bool]
    ranged: int  # patients with a symptom or risk factor unknown, who count at the top of their range


class CalibrationGroup(TypedDict):
    predicted: float
    observed: float
    low: float
    high: float
    cases: int


class NetBenefit(TypedDict):
    threshold: float
    model: float
    treat_all: float
    # At this threshold, from which the figures at another prevalence follow.
    sensitivity: NotRequired[float]
    specificity: NotRequired[float]


class Evaluation(Summary):
    confusion: list[list[int]]  # true class by likeliest class
    roc: list[list[float]]  # [false-alarm rate, sensitivity] pairs
    calibration: list[CalibrationGroup]
    decision_curve: list[NetBenefit]
    rates: Rates
    thresholds: list[Threshold]
    subgroups: list[Subgroup]
    ruled_out: RuledOut | None  # None for an outcome other than coronary disease
    guideline: GuidelineBaseline | None
    missing: dict[str, float]  # by finding that the model uses, the share of patients without it
    untested: NotRequired[int]  # the patients with no outcome, beside the `cases` who have one
    # True if there are any. Every figure here is then of tested patients alone, who tend to be sicker.
    tested_only: NotRequired[bool]


class Validation(Evaluation):
    """A validation is a version's own evaluation, by nested cross-validation."""

    baselines: dict[str, Summary]  # simpler methods, on the same folds
    chosen: dict[str, int]  # by candidate finding, the folds whose search chose it
    folds: int
    history: list[dict[str, float]]  # the search's best and mean fitness, by generation
    k: int
    outliers: int
    sample: int | None  # the cases that were validated, if not all
