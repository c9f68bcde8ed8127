from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from predictor.clinical import statlog
from predictor.learning import profiles, recalibration
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.recalibration import Calibration
from predictor.learning.stored import StoredModel
from predictor.learning.training import train

STATLOG = statlog.load()


@pytest.fixture(scope="module")
def model():
    return train(STATLOG, TrainingOptions(search="none", folds=2), coronary=True).model


def patients(count, intercept, slope):
    random = np.random.default_rng(0)
    log_odds = random.normal(0, 1.5, count)
    outcomes = (random.random(count) < expit(intercept + slope * log_odds)).astype(int)
    return outcomes, expit(np.column_stack([-log_odds, log_odds]))


def test_a_prevalence_moves_the_odds_by_bayes_rule():
    moved = recalibration.for_prevalence(0.5, 0.1).apply(np.array([[0.5, 0.5], [0.1, 0.9]]))

    assert moved == pytest.approx(np.array([[0.9, 0.1], [0.5, 0.5]]))


def test_with_events_enough_it_fits_the_line_that_logistic_regression_does():
    outcomes, probabilities = patients(2000, -1, 0.6)
    plain = LogisticRegression(C=1e9).fit(logit(probabilities[:, 1:]), outcomes)

    fitted = recalibration.fit(outcomes, probabilities, recalibration.allows_slope(outcomes))

    assert (fitted.intercept, fitted.slope) == pytest.approx(
        (plain.intercept_[0], plain.coef_[0, 0]), abs=0.01
    )


def test_with_few_events_only_the_intercept_moves():
    outcomes, probabilities = patients(100, 2, 0.5)

    fitted = recalibration.fit(outcomes, probabilities, recalibration.allows_slope(outcomes))

    assert fitted.slope == 1
    assert fitted.apply(probabilities)[:, 1].mean() == pytest.approx(outcomes.mean(), abs=0.01)


def test_outcomes_that_run_backwards_cannot_reverse_a_model():
    assert recalibration.fit(*patients(2000, 0, -1), with_slope=True).slope == recalibration.LEAST_SLOPE
    with pytest.raises(TrainingError, match="slope above 0"):
        Calibration(0, -1)


def test_a_fold_with_one_outcome_alone_still_gives_a_finite_line():
    _, probabilities = patients(30, 0, 1)
    assert -10 < recalibration.fit(np.zeros(30, int), probabilities, with_slope=False).intercept < 0


def test_a_recalibrated_model_moves_every_figure_and_keeps_its_cases(model):
    calibration, patient = Calibration(-2, 0.8), np.append(STATLOG.values[0, :-1], np.nan)
    twice = model.recalibrated(Calibration(3)).recalibrated(calibration)

    before, after = (
        each.classifier.assess(patient) for each in (model, StoredModel.from_bytes(twice.to_bytes()))
    )

    def figures(evidence):
        scores, (test,) = evidence.scores, evidence.next_tests
        parts = scores.probabilities, scores.low, scores.high, evidence.without, evidence.at_normal
        return np.concatenate([*parts, test.probabilities])[:, 1]

    assert figures(after) == pytest.approx(expit(-2 + 0.8 * logit(figures(before))), nan_ok=True)
    assert np.array_equal(after.cases, before.cases)


def test_the_highest_rated_cases_are_ill_and_the_lowest_are_well(model):
    lowest, highest = profiles.extremes(model.classifier)

    pain = STATLOG.names.index("chest_pain")
    assert (lowest.rows, highest.values[pain]) == (27, 3)
    assert max(lowest.observed, lowest.probability) < 0.1 < 0.9 < min(highest.observed, highest.probability)


def test_swapped_outcomes_are_found_to_run_against_the_findings():
    assert profiles.against_direction(STATLOG) == []
    swapped = profiles.against_direction(replace(STATLOG, outcomes=1 - STATLOG.outcomes))
    assert {"sex", "chest_pain", "max_heart_rate", "st_depression", "thallium"} <= set(swapped)
    assert "high_fasting_glucose" not in swapped
