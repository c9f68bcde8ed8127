"""A trained KNN: the clinical model, its ensemble, or the paper's. Threads may share one."""

from dataclasses import dataclass, fields
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.learning import preparation
from predictor.learning.answers import Evidence, NextTest, Scores
from predictor.learning.folds import duplicate_groups
from predictor.learning.kernel.index import (
    SCANNED_WHOLE,
    Found,
    Index,
    Singles,
    arrange,
    distances_of,
    rows_of,
)
from predictor.learning.knn.case_base import CaseBase, Shuffle
from predictor.learning.knn.cautions import Cautions, likeness, nearest_case_queries
from predictor.learning.knn.clinical_knn import ClinicalKNN
from predictor.learning.knn.coordinates import Coordinates
from predictor.learning.knn.learned_distance import LearnedDistance, learn
from predictor.learning.knn.next_tests import outlooks
from predictor.learning.knn.paper_knn import MOST_K, PaperKNN
from predictor.learning.knn.query_plan import QueryPlan, neighbours
from predictor.learning.knn.voting import Voting
from predictor.learning.options import TrainingError, TrainingOptions

# In standard deviations: how much further from a patient a stored case's gap is than the mean would be.
GAP_DOUBT = 0.5
PATIENTS_AT_ONCE = 32_768

_ONE_NEAREST_CASE = nearest_case_queries(np.zeros(1, np.int64))


@dataclass(frozen=True)
class Layout:
    order: Ints  # of the cases' coordinates in their index, which takes long to find
    outliers: int


_PARTS = {
    "shuffle": Shuffle,
    "layout": Layout,
    "coordinates": Coordinates,
    "cautions": Cautions,
    "distance": LearnedDistance,
    "clinical": ClinicalKNN,
    "paper": PaperKNN,
}


class Classifier:
    def __init__(self, book: CaseBase, index: Index, voting: Voting, parts: dict[str, Any]) -> None:
        """`index` holds the cases' coordinates. `parts` are all that was learned, as named in _PARTS."""
        self.cases, self.k, self.outliers = book.cases, voting.k, parts["layout"].outliers
        self._book, self._index, self._voting, self._parts = book, index, voting, parts
        self._coordinates: Coordinates = parts["coordinates"]
        self._cautions: Cautions = parts["cautions"]
        self._cosine = "paper" in parts and parts["paper"].cosine
        self._rows = np.append(book.shuffle.rows, -1)  # by rank, where -1 is no case
        held = max(voting.patterns_held // (len(book.levels) + 1), 2)
        self._inquiry = lru_cache(held)(partial(QueryPlan, book, voting, self._coordinates.findings))

    @classmethod
    def fit(
        cls, cases: Cases, options: TrainingOptions, subsets: Bools | None = None, *, most_k: int = MOST_K
    ) -> Self:
        """`subsets` are the ensemble's. The paper's KNN chooses k up to `most_k` unless it is given."""
        if not len(cases):
            raise TrainingError("There are no cases to learn from.")
        fences = preparation.iqr_fences(cases.values, cases.levels)
        outlying = np.logical_or.reduce(preparation.beyond(cases.values, fences), axis=1)
        if options.outliers == "drop" and not outlying.all():
            cases = cases.rows(~outlying)
        book = CaseBase(cases, Shuffle.of(cases))
        values = _floats(cases.values[book.shuffle.rows])
        coordinates = Coordinates.fit(values, book.levels, fences)
        points, columns = coordinates.place(values), coordinates.findings
        parts: dict[str, Any] = {"shuffle": book.shuffle, "coordinates": coordinates}

        if options.classifier == "paper_knn":
            order = arrange(points, np.ones(len(columns)))
            index = book.index(points, order, doubt=GAP_DOUBT)
            parts["paper"], voting = PaperKNN.fit(book, values, options, most_k)
        else:
            if options.classifier != "ensemble" or subsets is None or not len(subsets):
                subsets = np.ones((1, len(book.levels)), bool)
            learned = learn(book, points)
            order = arrange(points, learned.distance.importance())
            index = book.index(points, order, doubt=GAP_DOUBT)
            clinical = ClinicalKNN.fit(book, index, points, learned, columns, subsets, options.k)
            voting = clinical.voting(index, coordinates, learned.distance)
            parts |= {"distance": learned.distance, "clinical": clinical}
        parts["layout"] = Layout(order, int(outlying.sum()))
        parts["cautions"] = Cautions.fit(book, index, points, columns, fences)
        return cls(book, index, voting, parts)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """All but `cases`, as JSON and arrays."""
        header: dict[str, Any] = {name: {} for name in self._parts}
        arrays = {}
        for name, part in self._parts.items():
            for field in fields(part):
                value = getattr(part, field.name)
                if isinstance(value, np.ndarray):
                    arrays[f"{name}.{field.name}"] = value
                else:
                    header[name][field.name] = value
        return header, arrays

    @classmethod
    def from_state(cls, cases: Cases, header: dict[str, Any], arrays: Arrays) -> Self:
        """`cases` are the `cases` of the classifier that gave the state."""
        parts = {}
        for name, kind in _PARTS.items():
            if name in header:
                stored = [field.name for field in fields(kind) if field.name not in header[name]]
                parts[name] = kind(**header[name], **{field: arrays[f"{name}.{field}"] for field in stored})
        book = CaseBase(cases, parts["shuffle"])
        values = _floats(cases.values[book.shuffle.rows])
        index = book.index(parts["coordinates"].place(values), parts["layout"].order, doubt=GAP_DOUBT)
        if paper := parts.get("paper"):
            return cls(book, index, paper.voting(book, paper.index(book, paper.place(values))), parts)
        return cls(
            book, index, parts["clinical"].voting(index, parts["coordinates"], parts["distance"]), parts
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """For scikit-learn's users, who copy and pickle estimators. The product stores `state`."""
        return self.from_state, (self.cases, *self.state())

    def warm_up(self) -> None:
        """Compiles, or loads from the cache, all that a prediction runs."""
        patient = self.cases.values[0].copy()
        self.assess(patient)
        patient[-1:] = np.nan
        self.assess(patient)

    def probabilities(self, values: Floats) -> Floats:
        """Patient by class."""
        return self._answers(_floats(values), interval=False, far=False)[0][0]

    def score(self, values: Floats) -> Scores:
        values = _floats(values)
        answers, far = self._answers(values, interval=True, far=True)
        return Scores(answers[0], answers[1], answers[2], far, *self._cautions.flags(values))

    def assess(self, values: Floats) -> Evidence:
        values, voting = _floats(values), self._voting
        inquiry = self._inquiry((values == values).tobytes())
        patient, points = values[None], voting.place(values + inquiry.blanks)
        found = voting.index.search(points, inquiry.solved.views, inquiry.asked, listed=inquiry.listed)
        answers = voting.count(found, inquiry.ballots, inquiry.patterns, inquiry.solved, interval=True)
        far = self._far(patient, inquiry.likeness, _ONE_NEAREST_CASE)
        near, nearest = neighbours(self._book, found, voting.members), inquiry.nearest_by_class(found)
        return Evidence(
            Scores(answers[0, :1], answers[1, :1], answers[2, :1], far, *self._cautions.flags(patient)),
            near.vote,
            near.weighted_vote,
            self._rows.take(near.ranks),
            self._shown(near.distances),
            near.weights,
            self._rows.take(rows_of(nearest)),
            self._shown(distances_of(nearest)),
            answers[0].take(inquiry.variant_without, axis=0) + inquiry.unrecorded,
            self._outlooks(values, inquiry, found) if inquiry.tests else (),
        )

    def nearest(self, values: Floats, count: int) -> tuple[Floats, Ints]:
        """Patient by neighbour: distances, and rows of `cases`. An ensemble gives its first member's."""
        values, voting = _floats(values), self._voting
        voters = np.empty((len(values), count), np.int64)
        for rows, recorded, patterns in voting.batches(values, PATIENTS_AT_ONCE):
            voters[rows] = voting.nearest(values[rows], recorded, patterns, count)
        return self._shown(distances_of(voters)), self._rows.take(rows_of(voters))

    def _shown(self, distances: Floats) -> Floats:
        return distances**2 / 2 if self._cosine else distances

    def _outlooks(self, values: Floats, inquiry: QueryPlan, found: Found) -> tuple[NextTest, ...]:
        def score(completed: Floats, tests: Ints) -> tuple[Floats, Bools]:
            answers = self._voting.answers(completed, tests, inquiry.solved_tested, interval=False)
            return answers[0], self._far(completed, inquiry.likeness_tested, nearest_case_queries(tests))

        return outlooks(values, inquiry.tests, inquiry.similar_results(found), score)

    def _far(self, values: Floats, views: Singles, asked: Ints) -> Bools:
        points = self._coordinates.place(values, beyond_range=True)
        return distances_of(self._index.search(points, views, asked).nearest) > self._cautions.close

    def _answers(self, values: Floats, *, interval: bool, far: bool) -> tuple[Floats, Bools]:
        voting, copies = self._voting, None
        if self._index.size > SCANNED_WHOLE and len(values) > 100:
            # Patients with few findings tie with a great many cases, but then they also repeat one another.
            _, firsts, copies = np.unique(duplicate_groups(values), return_index=True, return_inverse=True)
            values = values[firsts]
        answers = np.empty((3 if interval else 1, len(values), self._book.class_count))
        unlike = np.zeros(len(values), bool)
        for rows, recorded, patterns in voting.batches(values, PATIENTS_AT_ONCE // voting.members):
            patients = values.take(rows, axis=0)
            answers[:, rows] = voting.answers(patients, patterns, voting.solved(recorded), interval=interval)
            if far:
                views = likeness(recorded, self._coordinates.findings)
                unlike[rows] = self._far(patients, views, nearest_case_queries(patterns))
        return (answers, unlike) if copies is None else (answers[:, copies], unlike[copies])


def _floats(values: Floats) -> Floats:
    """In the one form that the compiled code takes, as any other would set the compiler going."""
    values = np.ascontiguousarray(values, np.float64)
    return values if values.flags.writeable else values.copy()
