import numpy as np
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from predictor.clinical import statlog
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from tests import real_cases
from tests.made_up_cases import cases_of

SEVEN = statlog.load().columns(real_cases.PAPER_SEVEN)


def fit(cases, directed=False):
    return Classifier.fit(cases, TrainingOptions(), directed=directed)


either_vote = pytest.mark.parametrize("directed", [False, True])


def clinical(training, patients, directed=False):
    return fit(training, directed).probabilities(patients)[:, 1]


def logistic(training, patients):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), np.flatnonzero(training.levels)),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(training.values, training.outcomes)
    return model.predict_proba(patients)[:, 1]


def cross_validated(cases, predict, repeats=1):
    """AUC, Brier score and accuracy, each averaged over the repeats of ten folds."""
    risks = np.empty((repeats, len(cases)))
    splits = RepeatedStratifiedKFold(n_splits=10, n_repeats=repeats, random_state=0)
    for at, (training, tested) in enumerate(splits.split(cases.values, cases.outcomes)):
        risks[at // 10, tested] = predict(cases.rows(training), cases.values[tested])
    truth = cases.outcomes
    figures = [
        (roc_auc_score(truth, each), brier_score_loss(truth, each), np.mean((each > 0.5) == truth))
        for each in risks
    ]
    return np.mean(figures, axis=0)


def test_on_statlog_it_matches_logistic_regression():
    auc, brier, accuracy = cross_validated(SEVEN, clinical, 5)
    logistic_auc, logistic_brier, _ = cross_validated(SEVEN, logistic, 5)

    assert max(0.895, logistic_auc - 0.005) <= auc < 0.92
    assert brier <= min(0.121, logistic_brier)
    assert accuracy >= 0.84


def test_trained_on_statlog_it_finds_disease_in_hungary():
    hungary = real_cases.hungary().columns(real_cases.PAPER_SEVEN)
    baseline = np.empty(len(hungary))
    patterns, each = np.unique(~np.isnan(hungary.values), axis=0, return_inverse=True)
    for at, recorded in enumerate(patterns):
        names = np.array(SEVEN.names)[recorded]
        baseline[each == at] = logistic(SEVEN.columns(names), hungary.columns(names).values[each == at])

    risks = clinical(SEVEN, hungary.values)

    diseased = risks[hungary.outcomes == 1]
    assert (diseased <= 0.5).sum() <= 35
    assert (diseased <= 0.15).sum() <= 6
    assert brier_score_loss(hungary.outcomes, risks) <= brier_score_loss(hungary.outcomes, baseline) + 0.005


@pytest.mark.parametrize("load", [real_cases.z_alizadeh, real_cases.framingham])
def test_on_other_tables_it_is_close_to_logistic_regression(load):
    assert cross_validated(load(), clinical)[0] >= cross_validated(load(), logistic)[0] - 0.02


def test_on_statlog_the_fifty_cases_shown_are_the_whole_vote():
    model = fit(SEVEN)
    evidence = [model.assess(values) for values in SEVEN.values]

    assert model.k == 50
    assert min(each.weights.sum() for each in evidence) > 0.99
    shares, risks = np.array(
        [(each.weighted_vote[1], each.scores.probabilities[0, 1]) for each in evidence]
    ).T
    assert np.abs(shares - risks).max() < 0.03


@either_vote
def test_a_test_not_done_is_not_taken_as_normal(directed):
    patients = np.array([[3, 0, 140, 1, 1.2, *results] for results in ([0, 0], [np.nan] * 2, [2, 2])])

    normal, untested, abnormal = clinical(SEVEN, patients, directed)

    assert normal + 0.1 < untested < abnormal - 0.1


@either_vote
def test_the_interval_widens_as_findings_go_missing(directed):
    model, widths = fit(SEVEN, directed), []
    for recorded in (7, 5, 2):
        scores = model.score(SEVEN.values + np.where(np.arange(7) < recorded, 0, np.nan))
        widths.append((scores.high - scores.low).mean())

    assert widths[0] + 0.05 < widths[1] < widths[2] - 0.02


@pytest.mark.parametrize("rows", [270, 3000])
@pytest.mark.parametrize("recorded", [5, 3])
@either_vote
def test_in_simulation_the_interval_covers_the_true_risk(rows, recorded, directed):
    random, effects = np.random.default_rng(0), np.array([1.2, 0.5, 0.3, 1.0, 0.8])
    unseen = random.normal(0, np.linalg.norm(effects[recorded:]), 500)
    covered, errors = [], []
    for _ in range(10):
        values, patients = random.normal(size=(rows, 5)), random.normal(size=(200, 5))
        model = fit(cases_of(values, random.random(rows) < expit(values @ effects)), directed)
        truth = expit((patients[:, :recorded] @ effects[:recorded])[:, None] + unseen).mean(axis=1)
        patients[:, recorded:] = np.nan
        scores = model.score(patients)
        covered.append((scores.low[:, 1] <= truth) & (truth <= scores.high[:, 1]))
        errors.append(scores.probabilities[:, 1] - truth)

    assert 0.91 < np.mean(covered) < (0.985 if recorded == 5 else 1)
    assert np.abs(errors).mean() < 0.07


@either_vote
def test_shuffled_outcomes_give_no_confident_answers(directed):
    random = np.random.default_rng(0)
    values = random.normal(size=(400, 100))

    risks = clinical(cases_of(values[:200], random.integers(2, size=200)), values[200:], directed)

    assert risks.std() < 0.06


def test_an_outcome_that_is_no_sum_of_effects_is_still_learned():
    values = np.random.default_rng(0).normal(size=(900, 2))
    outcomes = values[:, 0] * values[:, 1] > 0

    risks = clinical(cases_of(values[:600], outcomes[:600]), values[600:])

    assert ((risks > 0.5) == outcomes[600:]).mean() > 0.9


def test_cases_with_gaps_still_vote():
    values = SEVEN.values.copy()
    values[np.arange(270), np.arange(270) % 7] = np.nan

    assert cross_validated(cases_of(values, SEVEN.outcomes, SEVEN.levels), clinical)[0] > 0.87


@either_vote
def test_few_ordinary_patients_are_far_but_an_unlike_one_is(directed):
    unlike = np.array([[0, 1, 202, 1, 6, 3, 0]], float)
    model = fit(SEVEN.rows(np.arange(200)), directed)

    assert model.score(SEVEN.values[200:]).far.mean() < 0.03
    assert model.score(unlike).far.all()
