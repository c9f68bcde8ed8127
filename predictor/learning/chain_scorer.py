"""Scores coronary disease by the whole chain, in which the stored cases' vote is one step."""

from copy import copy
from functools import lru_cache, partial
from itertools import compress
from typing import Self

import numpy as np

from predictor.clinical import chain_steps
from predictor.clinical.cases import Floats
from predictor.clinical.chain import Chain, ChainSettings
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.next_step import CODES, NEXT_STEPS
from predictor.learning.chain_variants import Variants
from predictor.learning.cohorts import Estimates
from predictor.learning.knn import next_tests
from predictor.learning.knn.cached_vote import CachedVote
from predictor.learning.knn.classifier import Classifier
from predictor.learning.knn.monotone_vote import MonotoneVote
from predictor.learning.outputs import Scores
from predictor.learning.scorers import CoronaryScorer, Explained, Prospect, Results, Scorer, prospects

MOST_PATTERNS = 128  # of recorded findings, whose variants are remembered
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
        self._weighed = {
            each.name for each, weighs in zip(own, rule.weighed, strict=True) if weighs and each.known
        }
        self._vote = CachedVote(rule)
        self._apply(settings)
        self.counted = self.inputs - {"presentation"}
        self._variants = lru_cache(MOST_PATTERNS)(partial(Variants, self.findings, self.counted))

    def with_settings(self, settings: ChainSettings) -> Self:
        """Returns a scorer of the same cases under other settings.

        The two share their cache of fitted curves.
        """
        other = copy(self)
        other._apply(settings)
        return other

    def _apply(self, settings: ChainSettings) -> None:
        classifier, self.settings = self.classifier, settings
        self.chain = Chain.of(settings, classifier.cases.findings, self._weighed, classifier.prevalence)

    def estimates(self, values: Floats) -> Estimates:
        return self.cohort(values).estimates(self.chain, self._vote)

    def probabilities(self, values: Floats) -> Floats:
        return self.estimates(values).chances[0]

    def score(self, values: Floats) -> Results:
        return self._score(values)

    def _score(self, values: Floats, first: Scores | None = None) -> Results:
        """Scores patients, or else variants of the first, who then share its cautions.

        `first` is then the cases' own score of that patient, whose cautions can usually be used again.
        """
        cohort = self.cohort(values)
        estimates = cohort.estimates(self.chain, self._vote)
        compared = estimates.compared[: 1 if first else None]
        far = first.far if first and not estimates.from_guideline[0] else self.classifier.far(compared)
        far = far.repeat(len(values)) if first else far
        chances = estimates.chances
        scores = Scores(chances[0], chances[1], chances[2], far, *self.classifier.cautions.flags(compared))
        return self._decided(cohort, scores, estimates)

    def steps(self, results: Results) -> list[chain_steps.Step]:
        """Describes the steps of the first patient's estimate."""
        assert results.estimates
        assert results.decisions
        patient, estimates = results.decisions.cohort.patients[0], results.estimates
        compared = list(compress(self.findings, (~np.isnan(estimates.compared[0])).tolist()))
        found = chain_steps.steps(self.chain, patient, estimates.of(0), compared)
        return [*found, chain_steps.RECALIBRATION] if self.settings.recalibration else found

    def explain(self, patient: Floats) -> Explained:
        """Scores the patient in one pass with all that might have been.

        That is the patient without each finding in turn, with each at its normal value, and with each
        possible result of each test that is not yet done.
        """
        patient = patient[: len(self.findings)]
        alone = self.cohort(patient[None])
        evidence = self.classifier.assess(self.own(alone.values[0]))
        variants = self._variants((patient == patient).tobytes(), alone.patients["done"].item())
        by_cases = [each for each in evidence.next_tests if each.test not in variants.not_by_cases]
        values = variants.of(patient, by_cases)
        results = self._score(values, evidence.scores)

        probabilities, first_test = results.scores.probabilities, variants.first_test
        tests = next_tests.rescored(
            [*variants.example_tests(values, probabilities), *by_cases], probabilities[first_test:]
        )
        assert results.decisions
        advised = NEXT_STEPS[CODES[results.decisions.steps[0]]].test

        def order(prospect: Prospect) -> tuple[bool, bool, float]:
            test = prospect.test
            return test.test != advised, test.test in _NEVER_ADVISED, -round(test.information, 12)

        found = prospects(tests, results.diagnoses[first_test:], variants.by_example)
        without, at_normal = variants.without_and_at_normal(probabilities)
        return Explained(
            results, evidence._replace(without=without, at_normal=at_normal), sorted(found, key=order)
        )
