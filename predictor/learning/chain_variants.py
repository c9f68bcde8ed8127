"""Lists the variants of a patient that explain the chain's estimate, by showing what might have been."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.numbering import TEST, members
from predictor.learning.outputs import NextTest

_NOT_FAR = np.zeros(2, bool)


class Variants:
    """Holds the variants of any patient with one pattern of recorded findings, and one set of tests done.

    The first is the patient as they are. Then come the patient without each finding in turn, with each at its
    normal value, and with a normal and an abnormal example of each test that is still of use. The results
    that similar cases had for any other test come last.
    """

    def __init__(
        self, findings: Sequence[Finding], counted: Collection[str], pattern: bytes, done: int
    ) -> None:
        """`counted` names the findings that can move the estimate, and `done` is a bit set of TEST."""
        recorded = [at for at, each in enumerate(findings) if pattern[at] and each.name in counted]
        with_normal = [at for at in recorded if findings[at].normal is not None]
        changes = [(at, None) for at in recorded] + [(at, findings[at].normal) for at in with_normal]
        self.first_test = 1 + len(changes)
        # Two rows, by finding: its variant without it and its variant at normal; and NaN where there is none.
        self._variant_of = np.zeros((2, len(findings)), np.int64)
        self._variant_of[0, recorded] = np.arange(1, 1 + len(recorded))
        self._variant_of[1, with_normal] = np.arange(1 + len(recorded), self.first_test)
        self._no_variant = np.where(self._variant_of, 0, np.nan)[:, :, None]

        answered = {INVESTIGATIONS[name].kind for name in members(TEST, done) if INVESTIGATIONS[name].advised}
        columns = {each.name: at for at, each in enumerate(findings) if each.known}
        self.not_by_cases: set[str] = set()  # the tests that are needless, or that have examples
        self.by_example = {}  # each test's column
        for name, test in INVESTIGATIONS.items():
            if test.kind != "other" and test.kind in answered:
                self.not_by_cases.add(name)
            elif test.examples and (at := columns.get(test.findings[0])) is not None:
                self.not_by_cases.add(name)
                self.by_example[name] = np.array([at])
                changes += [(at, result) for result in test.examples]

        self._rows = np.arange(1, 1 + len(changes))
        self._columns = np.array([at for at, _ in changes], np.int64)
        self._codes = np.array([findings[at].encode(value) for at, value in changes])

    def of(self, patient: Floats, by_cases: Sequence[NextTest]) -> Floats:
        """Returns the patient's variants. `by_cases` are the tests whose results come from similar cases."""
        end = 1 + len(self._rows)
        values = patient[None].repeat(end + sum(len(test.chances) for test in by_cases), axis=0)
        values[self._rows, self._columns] = self._codes
        if by_cases:
            results = np.concatenate([test.values for test in by_cases])
            values[end:, : results.shape[1]] = results
        return values

    def without_and_at_normal(self, probabilities: Floats) -> Floats:
        """Rearranges the variants' probabilities into two arrays, each finding by class."""
        return probabilities.take(self._variant_of, axis=0) + self._no_variant

    def example_tests(self, values: Floats, probabilities: Floats) -> Iterator[NextTest]:
        """Yields each test that has examples, with chances that leave the estimate unchanged on average."""
        risks = probabilities[:, 1].tolist()
        for position, (name, column) in enumerate(self.by_example.items()):
            at = self.first_test + 2 * position
            if_normal, if_abnormal = risks[at : at + 2]
            abnormal = min(max((risks[0] - if_normal) / max(if_abnormal - if_normal, 1e-9), 0.01), 0.99)
            chances = np.array([1 - abnormal, abnormal])
            yield NextTest(
                name, column, values[at : at + 2], chances, probabilities[at : at + 2], _NOT_FAR, 0
            )
