import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn import metrics as reference
from sklearn.linear_model import LogisticRegression

from predictor.clinical.cases import Cases
from predictor.learning.validation import evaluation
from predictor.learning.validation.intervals import wilson


def evaluate(outcomes, probabilities):
    classes = tuple("abcd"[: probabilities.shape[1]])
    cases = Cases((), np.empty((len(outcomes), 0)), classes, outcomes)
    return evaluation.evaluate(evaluation.Scored(cases, (), probabilities))


def two_classes(risks):
    return np.column_stack([1 - np.array(risks), risks])


def calibrated(count, seed=0):
    random = np.random.default_rng(seed)
    risks = expit(random.normal(0, 1.5, count)).round(2).clip(0.01, 0.99)
    return (random.random(count) < risks).astype(int), risks


def test_two_class_figures_are_scikit_learns():
    outcomes, risks = calibrated(500)
    report = evaluate(outcomes, two_classes(risks))
    called = risks > 0.5
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(logit(risks)[:, None], outcomes).coef_.item()
    intercept = report["metrics"].pop("calibration_intercept")
    assert expit(logit(risks) + intercept).mean() == pytest.approx(outcomes.mean())
    assert report["metrics"] == pytest.approx(
        {
            "accuracy": reference.accuracy_score(outcomes, called),
            "auc": reference.roc_auc_score(outcomes, risks),
            "brier": reference.brier_score_loss(outcomes, risks),
            "sensitivity": reference.recall_score(outcomes, called),
            "specificity": reference.recall_score(outcomes, called, pos_label=0),
            "ppv": reference.precision_score(outcomes, called),
            "npv": reference.precision_score(outcomes, called, pos_label=0),
            "calibration_slope": slope,
        },
        rel=1e-5,
    )
    assert report["confusion"] == reference.confusion_matrix(outcomes, called).tolist()
    assert reference.auc(*np.transpose(report["roc"])) == pytest.approx(report["metrics"]["auc"], abs=1e-4)


def test_many_classes_get_the_mean_auc_against_the_rest_and_no_two_class_curves():
    random = np.random.default_rng(0)
    outcomes, probabilities = random.integers(4, size=200), random.dirichlet(np.ones(4), 200)
    report = evaluate(outcomes, probabilities)
    assert report["metrics"]["auc"] == pytest.approx(
        reference.roc_auc_score(outcomes, probabilities, multi_class="ovr", average="weighted")
    )
    assert set(report["metrics"]) == {"accuracy", "auc", "brier"}
    assert report["roc"] == report["decision_curve"] == []


def test_intervals_hold_the_truth_about_95_times_in_100():
    outcomes, risks = calibrated(200_000)
    truth = evaluate(outcomes, two_classes(risks))["metrics"]
    parts = zip(np.split(outcomes[:60_000], 300), np.split(two_classes(risks[:60_000]), 300), strict=True)
    intervals = [evaluate(*part)["intervals"] for part in parts]
    for name, value in truth.items():
        assert 0.91 <= np.mean([each[name][0] <= value <= each[name][1] for each in intervals]) <= 0.985, name


def test_net_benefit_counts_a_false_alarm_at_the_thresholds_odds():
    report = evaluate(np.array([1, 1, 0, 0, 0]), two_classes([0.9, 0.1, 0.3, 0.1, 0.1]))
    point = next(point for point in report["decision_curve"] if point["threshold"] == 0.2)
    assert (point["model"], point["treat_all"]) == ((1 - 1 / 4) / 5, (2 - 3 / 4) / 5)
    assert (point["sensitivity"], point["specificity"]) == pytest.approx((1 / 2, 2 / 3), abs=1e-5)


def test_a_perfect_score_on_four_cases_is_not_told_apart_from_chance():
    report = evaluate(np.array([0, 0, 1, 1]), two_classes([0.1, 0.2, 0.8, 0.9]))
    assert report["metrics"]["auc"] == 1
    assert report["intervals"]["auc"][0] < 0.5
    assert report["metrics"]["calibration_slope"] is None


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1)), max_size=50))
def test_any_cases_give_plain_json_with_each_figure_inside_its_interval(rows):
    outcomes = np.array([outcome for outcome, _ in rows], int)
    report = evaluate(outcomes, two_classes([risk for _, risk in rows]))
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert (report["metrics"]["auc"] is None) == (len(set(outcomes)) < 2)
    assert sum(group["cases"] for group in report["calibration"]) == len(rows)
    for name, value in report["metrics"].items():
        interval = report["intervals"][name]
        assert interval is None if value is None else interval[0] <= value <= interval[1]


@pytest.mark.parametrize(("successes", "total"), [(0, 7), (3, 10), (270, 270)])
def test_wilsons_interval_is_scipys(successes, total):
    expected = binomtest(successes, total).proportion_ci(method="wilson")
    assert wilson(successes, total) == pytest.approx(tuple(expected), abs=1e-7)
