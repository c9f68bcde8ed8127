"""Scores coronary disease by the whole chain, in which the stored cases' vote is one step."""

from copy import copy
from itertools import compress
from typing import Self

import numpy as np

from predictor.clinical import guideline
from predictor.clinical.cases import Floats
from predictor.clinical.chain import Chain, ChainSettings, Estimates
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.log_odds import probability
from predictor.clinical.next_step import CODES, NEXT_STEPS
from predictor.learning.knn import next_tests
from predictor.learning.knn.cached_vote import CachedVote
from predictor.learning.knn.case_base import contiguous
from predictor.learning.knn.classifier import Classifier
from predictor.learning.knn.monotone_vote import MonotoneVote
from predictor.learning.outputs import NextTest, Scores
from predictor.learning.scorers import CoronaryScorer, Explained, Prospect, Results, Scorer, prospects

_NEVER_ADVISED = {name for name, test in INVESTIGATIONS.items() if not test.advised}


def scorer_for(classifier: Classifier, chain: ChainSettings | None, *, coronary: bool) -> Scorer:
    if chain:
        return ChainScorer(classifier, chain)
    return CoronaryScorer(classifier) if coronary else Scorer(classifier)


class ChainScorer(CoronaryScorer):
    def __init__(self, classifier: Classifier, settings: ChainSettings) -> None:
        super().__init__(classifier)
        rule, own = classifier.rule, classifier.cases.findings
        assert isinstance(rule, MonotoneVote)
        weighed = {each.name for each, weighs in zip(own, rule.weighed, strict=True) if weighs and each.known}
        self.chain = Chain(settings, own, weighed, classifier.prevalence, CachedVote(rule))
        self.counted = self.inputs - {"presentation"}
        self._counted = np.array([finding.name in self.counted for finding in self.findings])
        self._normals = np.array([finding.encode(finding.normal) for finding in self.findings])
        columns = {finding.name: at for at, finding in enumerate(self.findings) if finding.known}
        # For each test that has them: the column of its result, and the codes of its two example results.
        self._examples = {
            name: (at, [self.findings[at].encode(result) for result in test.examples])
            for name, test in INVESTIGATIONS.items()
            if test.examples and (at := columns.get(test.findings[0])) is not None
        }

    def with_settings(self, settings: ChainSettings) -> Self:
        """Returns a scorer of the same cases under other settings.

        The two share their cache of fitted curves.
        """
        other = copy(self)
        other.chain = copy(self.chain)
        other.chain.settings = settings
        return other

    def estimates(self, values: Floats) -> Estimates:
        patients = self.patients(values)
        return self.chain.estimate(patients, guideline.likelihoods(patients))

    def probabilities(self, values: Floats) -> Floats:
        return _by_class(self.estimates(values).estimate)

    def score(self, values: Floats) -> Results:
        return self._score(values)

    def _score(self, values: Floats, first: Scores | None = None) -> Results:
        """Scores patients, or else variants of the first, who then share its cautions.

        `first` is then the cases' own score of that patient, whose cautions can usually be used again.
        """
        patients = self.patients(values)
        likelihoods = guideline.likelihoods(patients)
        estimates = self.chain.estimate(patients, likelihoods)
        estimate, low, high = _by_class(np.array([estimates.estimate, estimates.low, estimates.high]))
        compared = contiguous(estimates.compared[: 1 if first else None])
        far = first.far if first and not estimates.from_guideline[0] else self.classifier.far(compared)
        ends = np.minimum(low, high), np.maximum(low, high)
        far = far.repeat(len(values)) if first else far
        scores = Scores(estimate, *ends, far, *self.classifier.cautions.flags(compared))
        return self._decided(patients, likelihoods, scores)._replace(estimates=estimates)

    def explain(self, patient: Floats) -> Explained:
        """Scores the patient in one pass with all that might have been.

        That is the patient without each finding in turn, with each at its normal value, and with each
        possible result of each test that is not yet done.
        """
        patient = patient[: len(self.findings)]
        alone = self.patients(patient[None])
        evidence = self.classifier.assess(self.own(alone.values[0]))
        done = compress(INVESTIGATIONS.values(), alone.done[:, 0].tolist())
        answered = {test.kind for test in done if test.advised} - {"other"}
        needless = {name for name, test in INVESTIGATIONS.items() if test.kind in answered}
        by_example = [name for name in self._examples if name not in needless]
        by_cases = [each for each in evidence.next_tests if each.test not in {*needless, *self._examples}]

        (recorded,) = (self._counted & (patient == patient)).nonzero()
        with_normal = recorded[~np.isnan(self._normals[recorded])]
        columns = [*recorded.tolist(), *with_normal.tolist()]
        codes = [np.nan] * len(recorded) + self._normals[with_normal].tolist()
        for name in by_example:
            column, examples = self._examples[name]
            columns, codes = [*columns, column, column], codes + examples
        changed = 1 + len(codes)
        values = patient[None].repeat(changed + sum(len(test.chances) for test in by_cases), axis=0)
        values[np.arange(1, changed), columns] = codes
        if by_cases:
            self.own(values)[changed:] = np.concatenate([test.values for test in by_cases])
        results = self._score(values, evidence.scores)

        probabilities, first_test = results.scores.probabilities, changed - 2 * len(by_example)
        without, at_normal = np.full((2, len(patient), 2), np.nan)
        without[recorded] = probabilities[1 : 1 + len(recorded)]
        at_normal[with_normal] = probabilities[1 + len(recorded) : first_test]
        tests = [
            self._example_test(name, values[at : at + 2], probabilities[[0, at, at + 1], 1].tolist())
            for name, at in zip(by_example, range(first_test, changed, 2), strict=True)
        ]
        rescored = next_tests.rescored([*tests, *by_cases], probabilities[first_test:])
        found = [
            each._replace(normal_and_abnormal=each.test.test in self._examples)
            for each in prospects(rescored, results.diagnoses[first_test:])
        ]
        assert results.decisions
        advised = NEXT_STEPS[CODES[results.decisions.next.codes[0]]].test

        def order(prospect: Prospect) -> tuple[bool, bool, float]:
            test = prospect.test
            return test.test != advised, test.test in _NEVER_ADVISED, -test.information

        evidence = evidence._replace(without=without, at_normal=at_normal)
        return Explained(results, evidence, sorted(found, key=order))

    def _example_test(self, name: str, values: Floats, risks: list[float]) -> NextTest:
        """Makes a test with two results, whose chances leave the estimate unchanged on average."""
        now, if_normal, if_abnormal = risks
        abnormal = min(max((now - if_normal) / max(if_abnormal - if_normal, 1e-9), 0.01), 0.99)
        column, chances = np.array([self._examples[name][0]]), np.array([1 - abnormal, abnormal])
        return NextTest(name, column, values, chances, np.empty((2, 2)), np.zeros(2, bool), 0)


def _by_class(log_odds: Floats) -> Floats:
    return probability(log_odds[..., None] * (-1, 1))
