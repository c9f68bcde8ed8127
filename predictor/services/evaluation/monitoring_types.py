"""Holds what monitoring finds, as REST gives it. A figure with too few patients is None."""

from datetime import date
from typing import TypedDict

from predictor.learning.validation.drift import Drift
from predictor.learning.validation.report import Evaluation, Interval, Rates, RuledOut


class Share(TypedDict):
    count: int
    share: float | None
    interval: Interval | None


class DiagnosisShare(Share):
    diagnosis: str


class FindingInUse(TypedDict):
    finding: str
    missing: Share
    missing_in_training: float
    drift: Drift | None


class MonthOfUse(TypedDict):
    """Holds the figures of a calendar month, or of as much of one as was asked for."""

    since: date
    until: date
    days: int
    count: int  # of work-ups
    versions: list[int]  # the numbers of those that assessed them
    diagnoses: dict[str, int]
    confirmed: int  # the figures below are of these patients alone
    auc: float | None
    auc_interval: Interval | None
    rates: Rates | None
    ruled_out: RuledOut | None


class Monitoring(TypedDict):
    since: date | None
    until: date | None
    versions: list[int]
    assessments: int  # work-ups, each once however often it was amended
    use: list[MonthOfUse]
    diagnoses: list[DiagnosisShare]
    recent: int  # the latest work-ups, which `findings` describes
    findings: list[FindingInUse]
    confirmed: int
    untested: int  # work-ups with no outcome
    reference_datasets: list[int]  # the ids of those from which drift is measured
    report: Evaluation | None  # on the latest of the confirmed outcomes
    failures: list[str]
