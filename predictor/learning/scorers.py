"""Turns patients' findings into whole answers, for clinicians, batches and validation alike.

A scorer's `findings` are the columns that it reads: its stored cases' own first, and then any others that the
clinical rules read. Values may have further columns, which are ignored.
"""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats, Ints, recoded
from predictor.clinical.decision import RULE_INPUTS
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import contradictory, not_stable
from predictor.learning.cohorts import Cohort, Decisions, Estimates, compile_rules, known_positions
from predictor.learning.knn.classifier import Classifier
from predictor.learning.knn.paper_vote import PaperVote
from predictor.learning.outputs import Evidence, NextTest, Scores


class Results(NamedTuple):
    """Holds the answers for several patients."""

    scores: Scores
    diagnoses: Ints  # positions in `Outcome.diagnoses`
    reported: Ints  # the class whose probability is reported
    decisions: Decisions | None = None  # for coronary disease
    estimates: Estimates | None = None  # for a version with the chain


class Prospect(NamedTuple):
    """Describes where a test that is not yet done could lead."""

    test: NextTest
    diagnoses: Ints  # by possible result
    normal_and_abnormal: bool = False  # whether its results are just those two, in that order


class Explained(NamedTuple):
    """Holds the answer for one patient, with its reasons."""

    results: Results  # the patient is its first row; any others are what might have been
    evidence: Evidence  # its `without` and `at_normal` are by the scorer's findings
    prospects: list[Prospect]  # most informative first


class Scorer:
    """Scores any outcome by the cases' vote. The diagnosis is the likeliest class."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier, self.findings = classifier, classifier.cases.findings
        self.inputs = frozenset(classifier.cases.names)  # the findings that can play a part in an answer
        self.counted = self.inputs  # those that can move the probability

    def warm_up(self) -> None:
        """Compiles, or loads from Numba's cache, all the code that a prediction runs."""
        self.classifier.warm_up()
        self.score(self.columns(self.classifier.cases.findings, self.classifier.cases.values[:1]))

    def columns(self, findings: Sequence[Finding], values: Floats) -> Floats:
        """Translates a table's values into this scorer's columns. Raises Incompatible if they do not fit."""
        own = set(self.classifier.cases.names)
        kept = [at for at, finding in enumerate(findings) if finding.known or finding.name in own]
        return recoded(values[:, kept], [findings[at] for at in kept], self.findings)

    def scorable(self, values: Floats) -> Bools:
        """Marks the patients of whom enough is recorded to give an answer."""
        return ~np.logical_and.reduce(np.isnan(self.own(values)), axis=1)

    def contradictory(self, values: Floats) -> Bools:
        """Marks the patients whose findings cannot all be true."""
        return np.zeros(len(values), bool)

    def own(self, values: Floats) -> Floats:
        """Returns the columns that the stored cases have."""
        return values[..., : len(self.classifier.cases.findings)]

    def probabilities(self, values: Floats) -> Floats:
        """Returns the probabilities, patient by class, without the cost of intervals and cautions."""
        return self.classifier.probabilities(self.own(values))

    def score(self, values: Floats) -> Results:
        return self._results(values, self.classifier.score(self.own(values)))

    def explain(self, patient: Floats) -> Explained:
        evidence = self.classifier.assess(self.own(patient))
        tests, scores = evidence.next_tests, evidence.scores
        probabilities = np.concatenate([scores.probabilities, *(test.probabilities for test in tests)])
        far = np.concatenate([scores.far, *(test.far for test in tests)])
        values = patient[None].repeat(len(far), axis=0)
        self.own(values)[1:] = np.concatenate([self.own(values)[:0], *(test.values for test in tests)])
        results = self._results(values, replace(scores, probabilities=probabilities, far=far))
        return Explained(results, evidence, prospects(tests, results.diagnoses[1:]))

    def _results(self, values: Floats, scores: Scores) -> Results:
        # Of equally likely classes the later wins, so that a tie never falls to "absent".
        likeliest = scores.probabilities.shape[1] - 1 - scores.probabilities[:, ::-1].argmax(axis=1)
        return Results(scores, likeliest, likeliest)


class CoronaryScorer(Scorer):
    """Scores coronary disease by the cases' vote alone, and then applies the clinical rules."""

    def __init__(self, classifier: Classifier) -> None:
        super().__init__(classifier)
        self._has_known = any(finding.known for finding in self.findings)
        self.findings += tuple(finding for name, finding in KNOWN.items() if name not in self.inputs)
        self.inputs |= RULE_INPUTS
        self._positions = known_positions(self.findings)
        self._high_risk = [finding.name for finding in self.findings].index("high_risk_ischaemia")

    def warm_up(self) -> None:
        compile_rules()
        super().warm_up()

    def cohort(self, values: Floats) -> Cohort:
        return Cohort(self._positions, values)

    def scorable(self, values: Floats) -> Bools:
        """Also marks the patients who need urgent advice, even if they have none of the cases' findings."""
        scorable = super().scorable(values)
        if scorable.all():
            return scorable
        patients = self.cohort(values).patients
        return scorable | (patients["abnormal"] != 0) | not_stable(patients)

    def contradictory(self, values: Floats) -> Bools:
        # Only high-risk ischaemia can contradict another finding, and few patients have it.
        if not np.count_nonzero(values[:, self._high_risk] == 1):
            return np.zeros(len(values), bool)
        return contradictory(self.cohort(values).patients)

    def _results(self, values: Floats, scores: Scores) -> Results:
        return self._decided(self.cohort(values), scores)

    def _decided(self, cohort: Cohort, scores: Scores, estimates: Estimates | None = None) -> Results:
        recorded = (
            None if self._has_known else ~np.logical_or.reduce(np.isnan(self.own(cohort.values)), axis=1)
        )
        calibrated = not isinstance(self.classifier.rule, PaperVote)
        decisions = cohort.decide(scores.probabilities, scores.far, calibrated, recorded)
        return Results(scores, decisions.diagnoses, np.ones(len(scores.far), np.int64), decisions, estimates)


def prospects(tests: Sequence[NextTest], diagnoses: Ints, by_example: Container[str] = ()) -> list[Prospect]:
    """Describes each test not yet done.

    `diagnoses` are those of one test's possible results after another's. `by_example` names the tests
    whose results are just a normal and an abnormal one.
    """
    found, start = [], 0
    for test in tests:
        found.append(
            Prospect(test, diagnoses[start : (start := start + len(test.chances))], test.test in by_example)
        )
    return found
