"""Bounds the stored cases' vote on each test, so that a positive test, for example, always raises it.

The cases are compared on whatever is recorded, so adding a test changes the comparison, and a positive one
could lower the vote. So the vote is also taken without each such test. A positive test then sets a floor: the
vote without it, times its sign's ratio. A normal scan sets a ceiling: the vote without it.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from predictor.clinical.cases import Bools, Floats
from predictor.clinical.finding import Finding
from predictor.clinical.investigations import INVESTIGATIONS, Investigation
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import Patients

_ATYPICAL_ANGINA = KNOWN["chest_pain"].encode("atypical_angina")


class Vote(NamedTuple):
    """Holds the stored cases' vote for each of several patients, on the log-odds scale."""

    log_odds: Floats
    margin: Floats  # half of the 95% interval
    sampling_margin: Floats  # the same, with no allowance for the findings that are missing


Voter = Callable[[Floats], Vote]  # given patient by finding


class Votes(NamedTuple):
    history: Floats  # the vote on all that is not a test; under the guideline's start, on nothing
    move: Floats  # from there to the vote on everything, within the limits
    limited: Floats  # how much of that move is due to a floor or a ceiling
    margin: Floats


class LimitedVote:
    def __init__(self, findings: Sequence[Finding], weighed: Collection[str], vote: Voter) -> None:
        self._vote, self._weighed = vote, weighed
        names = [finding.name if finding.known else "" for finding in findings]
        self._tests = [
            (row, test)
            for row, test in enumerate(INVESTIGATIONS.values())
            if (test.signs or test.never_lowers) and any(name in weighed for name in test.findings)
        ]
        # A variant of a patient leaves out some of those tests. Its number has one bit for each test, and
        # this table, of variant by finding, says what it hides. One more variant is the history alone.
        self._bits = 1 << np.arange(len(self._tests))
        self._variants = np.arange(2 ** len(self._tests))
        of_test = np.array([[name in test.findings for name in names] for _, test in self._tests], bool)
        hidden = ((self._variants[:, None] & self._bits) > 0) @ of_test.reshape(len(self._tests), len(names))
        tests = [bool(finding.test) for finding in findings]
        self._hidden: Bools = np.vstack([hidden, tests, [True] * len(names)]).astype(bool)
        self.counts_dyspnoea = "chest_pain" in names and "dyspnoea" not in weighed
        self._chest_pain = names.index("chest_pain") if self.counts_dyspnoea else 0

    def __call__(self, patients: Patients, values: Floats, power: Floats, from_guideline: Bools) -> Votes:
        """Takes the cases' vote on `values`, raises its odds to `power`, and then applies the limits."""
        floors = np.array([self._floor(patients, *test) for test in self._tests])
        floors = floors.reshape(len(self._tests), len(values))
        ceilings = np.array([patients.normal[row] & (test.kind == "scan") for row, test in self._tests], bool)
        ceilings = ceilings.reshape(floors.shape)

        # Only the variants that leave out nothing but limited tests are needed.
        wanted = np.empty((len(self._hidden), len(values)), bool)
        wanted[:-2] = (self._variants[:, None] & ~(self._bits @ (ceilings | (floors == floors)))) == 0
        wanted[-2], wanted[-1] = ~from_guideline, from_guideline
        variants, rows = wanted.nonzero()
        breathless = (patients["dyspnoea"] == 1) & ~from_guideline & self.counts_dyspnoea
        vote = self._with_dyspnoea(np.where(self._hidden[variants], np.nan, values[rows]), breathless[rows])
        by_variant = np.full(wanted.shape, np.nan)
        by_variant[variants, rows] = vote.log_odds

        history = np.fmax(by_variant[-2], by_variant[-1])
        moves = power * (by_variant[:-2] - history)
        unlimited = moves[0].copy()
        # All ceilings come before any floor, so that neither can undo the other.
        for bit, applies in zip(self._bits.tolist(), ceilings, strict=True):
            if np.count_nonzero(applies):
                pairs = moves.reshape(-1, 2, bit, len(values))  # with the test, and without it
                np.minimum(pairs[:, 0], pairs[:, 1], out=pairs[:, 0], where=applies)
        for floor in floors:
            moves = np.fmax(moves[::2], moves[1::2] + floor)
        margin = np.where(from_guideline, vote.sampling_margin[: len(values)], vote.margin[: len(values)])
        return Votes(history, moves[0], moves[0] - unlimited, margin)

    def _floor(self, patients: Patients, row: int, test: Investigation) -> Floats:
        """Returns the least that a test adds to each patient's log-odds, or NaN where it may lower them."""
        floor = np.where(patients.done[row] if test.never_lowers else patients.abnormal[row], 1.0, np.nan)
        for sign in test.signs:
            if sign.finding in self._weighed and np.count_nonzero(present := patients.sign(sign.code)):
                ratio: Floats | float = sign.floor
                if sign.floor_reached_at:
                    ratio = np.interp(
                        patients[sign.finding], (sign.low, sign.floor_reached_at), (1, sign.floor)
                    )
                np.maximum(floor, ratio, out=floor, where=present)
        return np.log(floor)

    def _with_dyspnoea(self, values: Floats, breathless: Bools) -> Vote:
        """Cases that lack dyspnoea count it as the guideline does: as atypical angina, if that is higher."""
        vote = self._vote(values)
        if np.count_nonzero(breathless):
            as_angina = values[breathless]
            as_angina[:, self._chest_pain] = _ATYPICAL_ANGINA
            vote.log_odds[breathless] = np.maximum(vote.log_odds[breathless], self._vote(as_angina).log_odds)
        return vote
