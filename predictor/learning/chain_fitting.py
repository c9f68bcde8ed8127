"""Fits the chain to a hospital's patients: chooses its start, and recalibrates it as far as they warrant.

A clinic sends few of its patients for angiography, and chooses them by their symptoms and tests. A fit to the
tested patients needs no correction for that, since it is given all that the choice rested on. But it says
little about the estimate from the history alone. So each untested patient is then given that fit's
probability as an outcome, and the chain is fitted again to everyone, both with and without their tests.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from predictor.clinical import guideline
from predictor.clinical.cases import Cases, Floats
from predictor.clinical.chain import ChainSettings, Recalibration, Start
from predictor.clinical.investigations import INVESTIGATIONS
from predictor.clinical.known import among
from predictor.clinical.log_odds import probability
from predictor.clinical.numbering import TEST
from predictor.learning.chain_scorer import ChainScorer
from predictor.learning.cohorts import Cohort
from predictor.learning.folds import duplicate_groups, stratified_folds, stratified_sample
from predictor.learning.knn.classifier import Classifier
from predictor.learning.recalibration import LEAST_FOR_SLOPE, LEAST_SLOPE

MOST_CASES = 5000  # more would hardly change four numbers
INNER_FOLDS = 5
# Before a hospital's own outcomes say otherwise, its cases' vote is raised to this power.
EXPECTED_OVERLAP = 0.7
# The priors are centred on the published chain. These are their scales, in the order of `Recalibration`.
PRIOR_SCALES = np.array([0.5, 0.15, 0.7, 0.2])
# A test with a published ratio is left to that ratio unless this share of the cases had it. One that fewer
# had was ordered for a reason, so those cases do not show what it is worth.
ROUTINE_SHARE = 0.9


def choose_start(cases: Cases) -> Start:
    """Chooses the guideline, unless most lack its findings, or all were tested and each outcome is common."""
    patients = Cohort.of(cases).patients
    can_start = ~np.isnan(patients["age"] + patients["sex"] + patients["chest_pain"])
    stands_alone = not len(cases.untested) and np.bincount(cases.outcomes).min() >= LEAST_FOR_SLOPE
    return "cases" if stands_alone or can_start.mean() <= 0.5 else "guideline"


def left_to_publications(cases: Cases) -> set[str]:
    """Returns the findings that the `guideline` start counts by a published figure, not by a search."""
    done = Cohort.of(cases).patients["done"]
    selective = (
        name
        for test, bit in zip(INVESTIGATIONS.values(), TEST, strict=True)
        if test.ratios and test.kind != "exercise" and np.mean(done & bit != 0) < ROUTINE_SHARE
        for name in test.findings
    )
    return {*guideline.INPUTS, *selective} & {finding.name for finding in cases.findings if finding.known}


def beside_guideline(classifier: Classifier, cases: Cases) -> ChainSettings:
    """Settings for the `guideline` start, fitted to the classifier's own cases with the guideline as offset.

    Their `recalibration` is only the intercept that moves the guideline to the level of those cases.
    """
    scorer = ChainScorer(classifier, ChainSettings("guideline"))
    cases = _sample(cases)
    start, vote, published = scorer.estimates(scorer.columns(cases.findings, cases.values)).parts
    terms = np.array([np.ones(len(cases)), vote])
    # The faint prior only keeps the fit finite where nothing is voted on, or the outcomes part cleanly.
    intercept, overlap = _logistic_fit(
        terms,
        cases.outcomes.astype(float),
        lambda fit: (0.05 * float(np.sum((fit - (0, 1)) ** 2)), 0.1 * (fit - (0, 1))),
        [(None, None), (LEAST_SLOPE, 1)],
        offset=start + published,
    )
    return ChainSettings("guideline", overlap=overlap, recalibration=Recalibration(intercept))


def to_own_cases(scorer: ChainScorer, cases: Cases, fit: Callable[[Cases], Classifier]) -> ChainSettings:
    """Recalibrates a scorer to the cases that it learned from. `fit` trains a classifier as it was trained.

    Each case's vote comes from a classifier that did not see it.
    """
    cases, settings = _sample(cases), scorer.settings
    folds = stratified_folds(cases.outcomes, duplicate_groups(cases.values), INNER_FOLDS, seed=0)
    tested = np.empty((2, 3, len(cases)))
    for fold in np.unique(folds):
        unseen = folds == fold
        inner = ChainScorer(fit(cases.rows(~unseen)), settings)
        tested[..., unseen] = _parts(inner, cases, cases.values[unseen])
    return _recalibrated(scorer, cases, tested)


def to_other_patients(scorer: ChainScorer, cases: Cases) -> ChainSettings:
    """Recalibrates a scorer to patients whom it has not seen."""
    cases = _sample(cases)
    return _recalibrated(scorer, cases, _parts(scorer, cases, cases.values))


def _sample(cases: Cases) -> Cases:
    """Thins a large table evenly, so that the share of patients who were tested stays as it is."""
    rows = stratified_sample(cases.outcomes, MOST_CASES, seed=0)
    untested = np.random.default_rng(0).permutation(len(cases.untested))
    kept = min(round(len(untested) * len(rows) / len(cases)), 20 * MOST_CASES)
    return replace(cases.rows(rows), untested=cases.untested[untested[:kept]])


def _parts(scorer: ChainScorer, cases: Cases, values: Floats) -> Floats:
    """Works out the chain's parts for these patients: with all their findings, and with the history only."""
    values = scorer.columns(cases.findings, values)
    history = np.where(among(scorer.findings, guideline.HISTORY), values, np.nan)
    return np.array([scorer.estimates(each).parts for each in (values, history)])


def _recalibrated(scorer: ChainScorer, cases: Cases, tested: Floats) -> ChainSettings:
    settings, outcomes = scorer.settings, cases.outcomes.astype(float)
    # The guideline's level is a fair guess for any clinic. The level of other hospitals' cases is not.
    scales = PRIOR_SCALES * (1 if settings.start == "guideline" else (5, 1, 1, 1))
    fitted = _weights(tested[0], outcomes, scales)
    if len(cases.untested):
        untested = _parts(scorer, cases, cases.untested)
        imputed = probability(fitted.intercept + np.dot(fitted[1:], untested[0]))
        everyone = np.concatenate([tested[0], untested[0], tested[1], untested[1]], axis=1)
        # The imputed outcomes are no new evidence, so the whole weighs as much as the tested patients did.
        weight = len(outcomes) / everyone.shape[1]
        fitted = _weights(everyone, np.tile(np.append(outcomes, imputed), 2), scales, weight, centre=fitted)
    return replace(settings, recalibration=fitted)


def _weights(
    parts: Floats, outcomes: Floats, scales: Floats, weight: float = 1, centre: Recalibration | None = None
) -> Recalibration:
    """Finds the most probable recalibration.

    The priors have heavy tails, so clear evidence overrules them.
    """
    # The slope turns about the patients' mean, so that a steeper chain need not also be a higher one.
    pivot = np.array([parts[0].mean(), 0, 0])
    expected = np.array(centre or Recalibration(), float)
    expected[0] += (expected[1] - 1) * pivot[0]

    def prior(fit: Floats) -> tuple[float, Floats]:  # Student's t, with 3 degrees of freedom
        away = (fit - expected) / scales
        return 2 * np.log1p(away**2 / 3).sum() / weight, 4 * away / (3 + away**2) / scales / weight

    terms = np.vstack([np.ones(len(outcomes)), parts - pivot[:, None]])
    bounds = [(None, None), *[(LEAST_SLOPE, None)] * 3]
    level, slope, *others = _logistic_fit(terms, outcomes, prior, bounds, offset=pivot[0])
    return Recalibration(level + (1 - slope) * float(pivot[0]), slope, *others)


def _logistic_fit(
    terms: Floats,
    outcomes: Floats,
    penalty: Callable[[Floats], tuple[float, Floats]],
    bounds: Sequence[tuple[float | None, float | None]],
    offset: Floats | float,
) -> list[float]:
    """Fits a penalised logistic regression. `terms` is term by patient, and the first is the intercept."""
    from scipy.optimize import minimize  # serving applies the chain, but never fits it

    def loss(fit: Floats) -> tuple[float, Floats]:
        log_odds, (cost, slope) = offset + fit @ terms, penalty(fit)
        misfit = np.sum(np.logaddexp(0, log_odds) - outcomes * log_odds)
        return float(misfit + cost), terms @ (probability(log_odds) - outcomes) + slope

    first = np.array([0.0] + [1.0] * (len(terms) - 1))
    return minimize(loss, first, jac=True, bounds=bounds, tol=1e-10).x.tolist()
