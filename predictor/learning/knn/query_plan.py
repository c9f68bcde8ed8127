"""A query plan holds the work of explaining a patient that depends only on which findings are recorded."""

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.learning.kernel.index import OUTCOME, queries
from predictor.learning.kernel.search import Found
from predictor.learning.knn.cautions import unweighted_views
from predictor.learning.knn.next_tests import SIMILAR_CASES
from predictor.learning.knn.vote_rule import PlacedCases, VoteRule


class QueryPlan:
    """Lists the searches and the variants that explain any patient with one pattern of findings.

    A patient is scored in several *variants*: without each recorded finding in turn, with each at its normal
    value in turn, and last as they are. The possible results of the tests not done follow those.
    """

    def __init__(self, placed: PlacedCases, rule: VoteRule, pattern: bytes) -> None:
        base, recorded = placed.base, np.frombuffer(pattern, bool)
        each, has_normal = np.eye(len(recorded), dtype=bool), recorded & ~np.isnan(base.normals)
        dropped, normal = int(recorded.sum()), int(has_normal.sum())
        self._changed = np.vstack([each[recorded], each[has_normal], np.zeros((1, len(recorded)), bool)])
        self._changed_to = np.where(np.arange(len(self._changed))[:, None] < dropped, np.nan, base.normals)
        self.patient = dropped + normal  # the variant that is the patient as they are
        # Two rows, by finding: its variant without it and its variant at normal; and NaN where there is none.
        self._variant_of = np.array([recorded.cumsum() - 1, dropped + has_normal.cumsum() - 1])
        self._no_variant = np.where([recorded, has_normal], 0, np.nan)[:, :, None]

        lacking = base.in_test & ~recorded
        (undone,) = lacking.any(axis=1).nonzero()
        self.tests = [base.tests[at]._replace(findings=lacking[at].nonzero()[0]) for at in undone]
        self.added = lacking[undone]

        # The patterns: the patient's own, that with each test done, and that without each finding.
        completed = np.vstack([recorded, recorded | self.added])
        self.solved = rule.solve_nearby(np.vstack([completed, recorded & ~each[recorded]]))
        self.patterns = np.concatenate([len(completed) + np.arange(dropped), np.zeros(normal + 1, np.int64)])
        self.unweighted_views = unweighted_views(completed, placed.coordinates.findings)

        # The queries: each member's k nearest, the nearest that had each test, and each class's nearest.
        self.views, self._members = rule.views(self.solved)[: rule.members], rule.members
        members, tags = np.arange(rule.members), np.array([test.tag for test in self.tests], np.int64)
        classes, euclidean = np.arange(base.class_count), rule.euclidean
        self.listed = rule.members + len(tags)
        self.asked = np.concatenate(
            [
                queries(0, members, rule.k, euclidean=euclidean),
                queries(0, 0, SIMILAR_CASES, euclidean=euclidean, tag=tags, value=1),
                queries(0, members[:, None], 1, euclidean=euclidean, tag=OUTCOME, value=classes),
            ]
        )

    def variants(self, patient: Floats) -> Floats:
        return np.where(self._changed, self._changed_to, patient)

    def without_and_at_normal(self, probabilities: Floats) -> Floats:
        """Rearranges the variants' probabilities into two arrays, each finding by class."""
        return probabilities.take(self._variant_of, axis=0) + self._no_variant

    def nearest_by_class(self, found: Found) -> Ints:
        """Returns each class's nearest case, in the kernel's packed form of a distance and a row."""
        nearest = found.nearest[self.listed :]
        return nearest if self._members == 1 else nearest.reshape(self._members, -1).min(axis=0)
