"""Holds any number of patients as the clinical rules read them, and what the rules decide for each."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from predictor.clinical import decision, guideline, next_step
from predictor.clinical.cases import Bools, Cases, Floats, Ints
from predictor.clinical.chain import Chain, ChainSettings, Estimate
from predictor.clinical.decision import Decision, Ruling
from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.clinical.patients import PATIENT
from predictor.learning import compiled_rules

_POSITION = {name: position for position, name in enumerate(KNOWN)}
_ESTIMATE_APPLIES = np.array(next_step.ESTIMATE_APPLIES)


def known_positions(findings: Sequence[Finding]) -> Ints:
    """Returns each finding's position in KNOWN, or -1 for a hospital's own column."""
    return np.array([_POSITION[each.name] if each.known else -1 for each in findings], np.int64)


class Likelihoods(NamedTuple):
    """Holds the range of the guideline's likelihood for each patient, or NaN where it gives none."""

    low: Floats
    high: Floats  # the likelihood that is used

    @property
    def given(self) -> Bools:
        return self.high == self.high

    @property
    def bands(self) -> Ints:
        """Positions in `guideline.BANDS`. They mean nothing where there is no likelihood."""
        return np.searchsorted(guideline.BAND_EDGES, self.high)


class Estimates(NamedTuple):
    """Holds what the chain gives for each patient."""

    figures: Floats  # patient by field of an `Estimate`
    chances: Floats  # the probabilities, and then the two ends of their intervals, each patient by class
    from_guideline: Bools  # whether the guideline started it
    compared: Floats  # patient by finding: the stored cases' own findings, less those left to the guideline

    def of(self, row: int) -> Estimate:
        return Estimate(*self.figures[row].tolist())

    def by_patient(self, *fields: str) -> Floats:
        """Returns these fields of each `Estimate`, field by patient."""
        return self.figures.T[[Estimate._fields.index(field) for field in fields]]

    @property
    def parts(self) -> Floats:
        """Returns the parts that a recalibration weighs, part by patient."""
        return self.by_patient("start", "voted", "published")


class Cohort:
    """Holds several patients, and applies the clinical rules to all of them at once."""

    def __init__(self, positions: Ints, values: Floats) -> None:
        """Reads `values`, which are patient by finding. `positions` are from `known_positions`."""
        self.values = np.array(values, np.float64, order="C")  # as the rules count them
        self.patients: compiled_rules.Records = np.empty(len(values), PATIENT)
        compiled_rules.read_each(self.values, positions, self.patients)

    @classmethod
    def of(cls, cases: Cases) -> Self:
        return cls(known_positions(cases.findings), cases.values)

    def likelihoods(self) -> Likelihoods:
        found = Likelihoods(np.empty(len(self.patients)), np.empty(len(self.patients)))
        compiled_rules.likelihood_of_each(self.patients, *found)
        return found

    def estimates(self, chain: Chain, vote: Callable[[Floats], Floats]) -> Estimates:
        """Runs the chain. `vote` gives the stored cases' answers to the questions of `vote_limits`."""
        patients, count, findings = self.patients, len(self.patients), len(chain.cases.columns)
        from_guideline, compared = np.empty(count, bool), np.empty((count, findings))
        bounds = np.empty(count + 1, np.int64)
        asked = compiled_rules.start_each(chain, patients, self.values, from_guideline, compared, bounds)
        questions = np.empty((asked, findings))
        compiled_rules.ask_each(chain, patients, from_guideline, compared, bounds, questions)
        figures, chances = np.empty((count, len(Estimate._fields))), np.empty((3, count, 2))
        compiled_rules.estimate_each(chain, patients, bounds, vote(questions), figures, chances)
        return Estimates(figures, chances, from_guideline, compared)

    def decide(
        self, probabilities: Floats, far: Bools, calibrated: bool, own_findings_recorded: Bools | None
    ) -> "Decisions":
        """Decides for each patient. `probabilities` are patient by class, and `Support` explains the rest.

        `own_findings_recorded` is only for a model with none of the known findings.
        """
        has_known_findings = own_findings_recorded is None
        recorded = np.zeros(len(far), bool) if has_known_findings else own_findings_recorded
        rulings = np.empty((len(Ruling._fields), len(far)), np.int64)
        compiled_rules.decide_each(
            self.patients, probabilities, far, calibrated, has_known_findings, recorded, rulings
        )
        return Decisions(self, *rulings)


class Decisions(NamedTuple):
    """Holds a cohort's rulings. `Ruling` says what each field means."""

    cohort: Cohort
    diagnoses: Ints
    steps: Ints
    urgencies: Ints
    prompts: Ints
    reasons: Ints
    submaximal: Ints

    @property
    def estimate_applies(self) -> Bools:
        return _ESTIMATE_APPLIES[self.steps]

    def of(self, row: int) -> Decision:
        return decision.to_store(self.cohort.patients[row], Ruling(*(each.item(row) for each in self[1:])))

    def advice(self, rows: slice = slice(None)) -> Iterable[next_step.Advice]:
        return map(
            decision.advice, *(each[rows].tolist() for each in (self.steps, self.urgencies, self.prompts))
        )


def compile_rules() -> None:
    """Compiles the rules, which takes several seconds, or loads them from Numba's cache."""
    nobody = Cohort(known_positions(()), np.empty((0, 0)))
    nobody.likelihoods()
    estimates = nobody.estimates(Chain.of(ChainSettings(), (), (), 0.5), vote=lambda questions: questions)
    nobody.decide(estimates.chances[0], np.empty(0, bool), True, None)
