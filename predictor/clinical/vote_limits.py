"""Bounds the stored cases' vote on each test, so that a positive test, for example, always raises it.

The cases are compared on whatever is recorded, so adding a test changes the comparison, and a positive one
could lower the vote. So the vote is also taken without each such test. A positive test then sets a floor: the
vote without it, times its sign's ratio. A normal scan sets a ceiling: the vote without it.

`ask` writes the *questions*, which are the patient's values with each combination of those tests hidden, and
last the baseline. The cases answer all patients' questions at once, and `limit` combines the answers.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from predictor.clinical import guideline
from predictor.clinical.cases import Floats
from predictor.clinical.compilable import compilable
from predictor.clinical.finding import Finding
from predictor.clinical.investigations import INVESTIGATIONS, SIGNS
from predictor.clinical.numbering import (
    FINDING,
    NEVER_LOWERING,
    NUMBERED_SIGNS,
    NUMBERED_TESTS,
    SCANS,
    SIGN,
    TEST,
    bit_set,
)
from predictor.clinical.patients import ATYPICAL_ANGINA, Patient

# The columns of the cases' answers. The margins are half of the 95% interval, and the second makes no
# allowance for the findings that are missing.
LOG_ODDS, MARGIN, SAMPLING_MARGIN = range(3)

# Describes one of the stored cases' findings. The two bits are 0 for a hospital's own column.
_COLUMN = np.dtype((np.record, [("finding_bit", "i8"), ("test_bit", "i8"), ("is_test", "i8")]))
_IN_GUIDELINE = bit_set(FINDING, guideline.INPUTS)


class StoredCases(NamedTuple):
    """Says what a version's stored cases weigh. All but `columns` are bit sets."""

    columns: NDArray[np.record]
    published: int  # the findings that are left to a published figure, and so are kept from their vote
    tests: int  # the tests of which they weigh any finding
    signs: int  # the signs whose finding they weigh
    findings: int  # the known findings that they have

    @classmethod
    def of(cls, findings: Sequence[Finding], weighed: Collection[str]) -> Self:
        """Takes the cases' own findings, and the names of the known ones to which they give any weight."""
        publishable = {"dyspnoea", *guideline.RISK_FACTORS, *(sign.finding for sign in SIGNS.values())}
        test_of = {
            name: getattr(TEST, test.name) for test in INVESTIGATIONS.values() for name in test.findings
        }
        known = [each.name if each.known else "" for each in findings]
        columns = [
            (getattr(FINDING, name, 0), test_of.get(name, 0), bool(each.test))
            for name, each in zip(known, findings, strict=True)
        ]
        return cls(
            np.array(columns, _COLUMN),
            bit_set(FINDING, publishable.difference(weighed)),
            sum({test_of.get(name, 0) for name in weighed}),
            bit_set(SIGN, (code for code, sign in SIGNS.items() if sign.finding in weighed)),
            bit_set(FINDING, filter(None, known)),
        )


class LimitedVote(NamedTuple):
    """Holds the cases' vote for one patient, on the log-odds scale."""

    baseline: float  # the vote on all that is not a test; where the guideline starts, on nothing
    move: float  # from there to the vote on everything, within the limits
    limited: float  # how much of that move is due to a floor or a ceiling
    margin: float


@compilable
def breathless(cases: StoredCases, patient: Patient, from_guideline: bool) -> bool:
    """Says whether each question is asked a second time, with the patient's dyspnoea as atypical angina.

    That is how the guideline counts it, and cases that lack dyspnoea do so where it gives the higher vote.
    """
    stands_in = cases.published & FINDING.dyspnoea and cases.findings & FINDING.chest_pain
    return bool(stands_in and patient.dyspnoea == 1 and not from_guideline)


@compilable
def question_count(cases: StoredCases, patient: Patient, from_guideline: bool) -> int:
    floors, ceilings = _limited_tests(cases, patient)
    questions = _subset_count(floors | ceilings) + 1
    return 2 * questions if breathless(cases, patient, from_guideline) else questions


@compilable
def left_to_guideline(column: np.record, from_guideline: bool) -> bool:
    return bool(from_guideline and column.finding_bit & _IN_GUIDELINE)


@compilable
def ask(
    cases: StoredCases, patient: Patient, from_guideline: bool, values: Floats, questions: Floats
) -> None:
    """Fills the patient's `questions`, which are question by finding, from the `values` to be compared."""
    floors, ceilings = _limited_tests(cases, patient)
    baseline, ceiling_subsets = _subset_count(floors | ceilings), _subset_count(ceilings)
    for row in range(len(questions)):
        as_angina, number = divmod(row, baseline + 1)
        hidden_tests = _subset(floors, number // ceiling_subsets) | _subset(
            ceilings, number % ceiling_subsets
        )
        for at in range(len(cases.columns)):
            column = cases.columns[at]
            hidden = (
                from_guideline or column.is_test if number == baseline else column.test_bit & hidden_tests
            )
            if hidden or column.finding_bit & cases.published:
                questions[row, at] = math.nan
            elif as_angina and column.finding_bit == FINDING.chest_pain:
                questions[row, at] = ATYPICAL_ANGINA
            else:
                questions[row, at] = values[at]


@compilable
def limit(
    cases: StoredCases, patient: Patient, from_guideline: bool, power: float, answers: Floats
) -> LimitedVote:
    """Raises the odds of the cases' vote to `power`, and then applies the limits.

    All ceilings come before any floor, so that neither can undo the other.
    """
    floors, ceilings = _limited_tests(cases, patient)
    ceiling_subsets, last = _subset_count(ceilings), _subset_count(floors | ceilings)
    baseline, move = _answer(answers, last, last), -math.inf
    for floor_subset in range(_subset_count(floors)):
        lowest = math.inf
        for ceiling_subset in range(ceiling_subsets):
            lowest = min(lowest, _answer(answers, floor_subset * ceiling_subsets + ceiling_subset, last))
        move = max(move, power * (lowest - baseline) + _floor(cases, patient, _subset(floors, floor_subset)))
    unlimited = power * (_answer(answers, 0, last) - baseline)
    margin = answers[0, SAMPLING_MARGIN if from_guideline else MARGIN]
    return LimitedVote(baseline, move, move - unlimited, margin)


@compilable
def _answer(answers: Floats, number: int, last: int) -> float:
    """Returns the vote on a question. If a breathless patient had it asked twice, that is the higher vote."""
    return max(answers[number, LOG_ODDS], answers[len(answers) - 1 - last + number, LOG_ODDS])


@compilable
def _limited_tests(cases: StoredCases, patient: Patient) -> tuple[int, int]:
    """Returns the set of the patient's tests that put a floor under the vote, and the set with a ceiling."""
    return (
        patient.abnormal | patient.done & NEVER_LOWERING
    ) & cases.tests, patient.normal & SCANS & cases.tests


@compilable
def _floor(cases: StoredCases, patient: Patient, tests: int) -> float:
    """Returns the least that these tests add to the log-odds. Each counts by its strongest sign."""
    product = 1.0
    for test in NUMBERED_TESTS:
        if tests & test.bit:
            strongest = 1.0
            for sign in NUMBERED_SIGNS:
                if sign.bit & test.signs & patient.signs & cases.signs:
                    reached = (patient.codes[sign.finding] - sign.low) / (sign.floor_reached_at - sign.low)
                    strongest = max(strongest, 1 + (sign.floor - 1) * reached if reached < 1 else sign.floor)
            product *= strongest
    return math.log(product)


@compilable
def _subset_count(tests: int) -> int:
    count = 1
    for bit in TEST:
        count *= 2 if tests & bit else 1
    return count


@compilable
def _subset(tests: int, number: int) -> int:
    """Returns one of the subsets of `tests`. The binary digits of `number` say which members it has."""
    subset = 0
    for bit in TEST:
        if tests & bit:
            subset, number = subset | bit * (number % 2), number // 2
    return subset
