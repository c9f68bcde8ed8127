"""Compiles the clinical rules, which are written for one patient, into loops over any number of patients.

Each loop fills arrays that it is given. cohorts.py and chain_scorer.py make those, and give them meaning.
"""

from collections.abc import Callable

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from predictor.clinical import chain, compilable, decision, guideline, vote_limits
from predictor.clinical.cases import Bools, Floats, Ints
from predictor.clinical.chain import Chain
from predictor.clinical.log_odds import probability
from predictor.clinical.patients import interpret
from predictor.clinical.ruling_out import Support
from predictor.learning.kernel.simd import entry

Records = NDArray[np.record]

for _rule in compilable.RULES:
    register_jitable(_nrt=False, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)(_rule)

# The two digests differ if the source changed while this process ran. It may then hold a mixture of old and
# new rules, which no other process must find in the cache.
_DIGEST = compilable.FIRST_DIGEST + compilable.source_digest()


def _compiled(loop: Callable[..., object]) -> Callable[..., int]:
    """Compiles a loop, under a name that changes whenever any clinical rule does.

    Numba's cache notices a change only in the loop's own file, and would go on applying the old rules.
    """
    loop.__qualname__ += f"_{_DIGEST}"
    return entry(loop)


@_compiled
def read_each(values: Floats, positions: Ints, patients: Records) -> None:
    """Reads `values` into `patients`, and then changes them to the codes that the rules count.

    `positions` are each column's position in KNOWN, or -1 if it holds no known finding.
    """
    for row in range(len(patients)):
        codes = patients[row].codes
        for position in range(len(codes)):
            codes[position] = np.nan
        for column in range(len(positions)):
            if positions[column] >= 0:
                codes[positions[column]] = values[row, column]
        interpret(patients[row])
        for column in range(len(positions)):
            if positions[column] >= 0:
                values[row, column] = codes[positions[column]]


@_compiled
def likelihood_of_each(patients: Records, lows: Floats, highs: Floats) -> None:
    for row in range(len(patients)):
        likelihood = guideline.likelihood(patients[row])
        lows[row], highs[row] = likelihood.low, likelihood.high


@_compiled
def start_each(
    version: Chain, patients: Records, values: Floats, from_guideline: Bools, compared: Floats, bounds: Ints
) -> int:
    """Chooses each patient's start, and the values that are then compared with the stored cases.

    The questions that vote_limits.py puts to the cases about a patient will lie from that patient's entry in
    `bounds` up to the next. Returns their total.
    """
    bounds[0] = 0
    for row in range(len(patients)):
        from_guideline[row] = started = chain.starts_from_guideline(version, patients[row])
        for at in range(compared.shape[1]):
            left_out = vote_limits.left_to_guideline(version.cases.columns[at], started)
            compared[row, at] = np.nan if left_out else values[row, at]
        bounds[row + 1] = bounds[row] + vote_limits.question_count(version.cases, patients[row], started)
    return bounds[len(patients)]


@_compiled
def ask_each(
    version: Chain,
    patients: Records,
    from_guideline: Bools,
    compared: Floats,
    bounds: Ints,
    questions: Floats,
) -> None:
    for row in range(len(patients)):
        own = questions[bounds[row] : bounds[row + 1]]
        vote_limits.ask(version.cases, patients[row], from_guideline[row], compared[row], own)


@_compiled
def estimate_each(
    version: Chain, patients: Records, bounds: Ints, answers: Floats, figures: Floats, chances: Floats
) -> None:
    """Fills `figures`, which are patient by field of an `Estimate`.

    `chances` get the probabilities and the two ends of their intervals, each patient by class.
    """
    for row in range(len(patients)):
        found = chain.estimate(version, patients[row], answers[bounds[row] : bounds[row + 1]])
        for field, figure in enumerate(found):
            figures[row, field] = figure
        chance, low, high = probability(found.log_odds), probability(found.low), probability(found.high)
        chances[0, row, 0], chances[0, row, 1] = 1 - chance, chance
        chances[1, row, 0], chances[1, row, 1] = 1 - high, low
        chances[2, row, 0], chances[2, row, 1] = 1 - low, high


@_compiled
def decide_each(
    patients: Records,
    probabilities: Floats,
    far: Bools,
    calibrated: bool,
    has_known_findings: bool,
    own_findings_recorded: Bools,
    rulings: Ints,
) -> None:
    """Fills `rulings`, which are field of a `Ruling` by patient. The other arguments make a `Support`."""
    for row in range(len(patients)):
        support = Support(far[row], calibrated, has_known_findings, own_findings_recorded[row])
        for field, code in enumerate(decision.decide(patients[row], probabilities[row, 1], support)):
            rulings[field, row] = code
