"""Holds a trained model's outputs. Values are codes, in the order of the model's findings."""

from dataclasses import dataclass
from typing import NamedTuple

from predictor.clinical.cases import Bools, Floats, Ints

MOST_NEIGHBOURS_SHOWN = 50


@dataclass(frozen=True)
class Scores:
    """Holds the probabilities, intervals and cautions of several patients."""

    probabilities: Floats  # patient by class
    low: Floats  # patient by class: the 95% interval
    high: Floats
    far: Bools  # by patient: no stored case is close
    out_of_range: Bools  # patient by finding: scored as the nearest value in the training range
    outlying: Bools  # patient by finding: beyond the IQR filter's fences
    rare: Bools  # patient by finding: a category with very few stored cases


class NextTest(NamedTuple):
    """Describes where a test that is not yet done could lead, judged from similar cases."""

    test: str  # Finding.test, or the name of a finding that belongs to no test
    findings: Ints  # positions of the findings that it would add
    values: Floats  # result by finding: this patient, completed with each possible result
    chances: Floats  # by result; they sum to 1
    probabilities: Floats  # result by class
    far: Bools  # by result
    information: float  # expected, in bits


@dataclass(frozen=True)
class Performance:
    """Holds the cross-validated figures for patients with one pattern of missing findings."""

    accuracy: float
    auc: float
    brier: float


class Evidence(NamedTuple):
    """Holds one patient's scores, with the neighbours and contributions that explain them."""

    scores: Scores  # one row
    vote: Ints  # by class: the k nearest cases, with all that tie
    weighted_vote: Floats  # by class: shares of the whole vote, before it is calibrated
    cases: Ints  # rows of the model's cases, nearest first, at most MOST_NEIGHBOURS_SHOWN
    distances: Floats
    weights: Floats  # each one's share of the whole vote, in which a monotone model counts every case
    nearest_by_class: Ints  # the nearest case of each class, whether or not it voted; -1 if there is none
    distance_by_class: Floats
    without: Floats  # finding by class: the probabilities had it not been recorded; NaN if it was not
    at_normal: Floats  # likewise, had it been at its normal value; NaN also if it has none
    next_tests: tuple[NextTest, ...]  # most informative first
