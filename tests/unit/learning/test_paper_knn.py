import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingOptions
from predictor.learning.selection.knn_fitness import KNNFitness
from tests import real_cases
from tests.made_up_cases import cases_of, untidy
from tests.real_data import real_file


def fit(cases, most_k=5, **options):
    return Classifier.fit(cases, TrainingOptions(classifier="paper_knn", **options), most_k=most_k)


def plain_predictions(training, patients, k):
    """IBk, written plainly."""
    squares = np.zeros((len(patients), len(training)))
    for stored, asked, level in zip(training.values.T, patients.T, training.levels, strict=True):
        known = stored[~np.isnan(stored)]
        if not len(known):
            continue
        fill = np.bincount(known.astype(int)).argmax() if level else known.mean()
        stored, asked = np.nan_to_num(stored, nan=fill), np.nan_to_num(asked, nan=fill)[:, None]
        if level:
            squares += asked != stored
        elif np.ptp(known):
            squares += ((asked.clip(known.min(), known.max()) - stored) / np.ptp(known)) ** 2
    distances = np.sqrt(squares)
    voting = distances <= np.sort(distances, axis=1)[:, :k][:, -1:] + 1e-6
    votes = voting @ np.eye(len(training.classes))[training.outcomes]
    return np.array([np.flatnonzero(row == row.max())[-1] for row in votes])


def cross_validated(cases, folds, predict):
    predicted = np.empty(len(cases), int)
    for fold in np.unique(folds):
        predicted[folds == fold] = predict(cases.rows(folds != fold), cases.values[folds == fold])
    return predicted


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.integers(6, 150), st.integers(2, 4), st.sampled_from([1, 2, 5, 12]))
def test_the_fitness_and_the_classifier_agree_with_a_plain_knn(seed, rows, classes, k):
    cases, folds = untidy(seed, rows, classes=classes), np.arange(rows) % 4
    subsets = np.random.default_rng(seed).random((3, 5)) < 0.6

    accuracies = KNNFitness(cases.values, cases.levels, cases.outcomes, folds, k)(subsets)

    for subset, accuracy in zip(subsets, accuracies, strict=True):
        chosen = cases.columns(np.array(cases.names)[subset])
        plain = cross_validated(
            chosen, folds, lambda training, tested: plain_predictions(training, tested, k)
        )
        ours = cross_validated(
            chosen, folds, lambda training, tested: fit(training, k=k).probabilities(tested).argmax(axis=1)
        )
        assert ours.tolist() == plain.tolist()
        assert accuracy == (plain == cases.outcomes).mean()


def test_the_fitness_is_exact_on_a_table_large_enough_for_a_tree():
    cases, folds = untidy(1, 4200, columns=4), np.arange(4200) % 2

    accuracy = KNNFitness(cases.values, cases.levels, cases.outcomes, folds, 5)(np.ones((1, 4), bool))

    plain = cross_validated(cases, folds, lambda training, tested: plain_predictions(training, tested, 5))
    assert accuracy == (plain == cases.outcomes).mean()


@pytest.mark.parametrize(("unit", "zero"), [(1e-60, 0), (1, 1e10)])
def test_a_numbers_unit_does_not_change_the_fitness(unit, zero):
    cases, folds, every = untidy(3, 200), np.arange(200) % 5, np.ones((1, 5), bool)
    whole = (cases.values * np.where(cases.levels, 1, 10)).round()

    usual, moved = (
        KNNFitness(values, cases.levels, cases.outcomes, folds, 3)(every)
        for values in (whole, np.where(cases.levels, whole, whole * unit + zero))
    )

    assert usual == moved


@pytest.mark.parametrize("k", [1, 3, 5])
@pytest.mark.parametrize("features", ["all", "seven"])
def test_it_predicts_as_weka_does_on_wekas_folds(features, k):
    weka, cases = pd.read_csv(real_file("weka/statlog-ibk-predictions.csv")), real_cases.statlog_numeric()
    cases = cases.columns(real_cases.PAPER_SEVEN) if features == "seven" else cases

    predicted = cross_validated(
        cases,
        weka["fold"].to_numpy(),
        lambda training, tested: fit(training, k=k).probabilities(tested).argmax(1),
    )

    assert (predicted == weka[f"{features}_k{k}"]).sum() >= 268


def test_every_case_tied_with_the_kth_votes_and_a_tied_vote_is_not_absent():
    evidence = fit(cases_of([[0.1], [0.3], [0.1], [0.3], [0.9]], [0, 0, 1, 1, 0]), k=1).assess(
        np.array([0.2])
    )

    assert evidence.vote.tolist() == [2, 2]
    assert 0.5 < evidence.scores.probabilities[0, 1] < 0.501


def test_cosine_distance_goes_by_direction():
    cases, patient = cases_of([[0, 0], [1, 1], [0.3, 0.1]], [0, 1, 0]), np.array([0.2, 0.2])

    evidence = fit(cases, k=3, distance="cosine").assess(patient)

    assert evidence.cases.tolist() == [1, 2, 0]
    assert evidence.distances == pytest.approx([0, 1 - 0.4 / np.sqrt(0.2), 1], abs=1e-6)
    assert fit(cases, k=1).assess(patient).cases.tolist() == [2]


@pytest.mark.parametrize(("scaling", "voters"), [("normalise", 1), ("equal_width", 10), ("mdl", 50)])
def test_cases_in_one_bin_are_alike(scaling, voters):
    cases = cases_of(np.arange(100)[:, None], np.arange(100) // 50)

    assert fit(cases, k=1, scaling=scaling).assess(np.array([3.0])).vote.tolist() == [voters, 0]


def test_k_is_chosen_with_identical_rows_left_out_together():
    cases = untidy(5, 120, gaps=0)
    doubled = cases.rows(np.tile(np.arange(120), 2))

    # Were a row's copy left in, it would always be right, and so would a k of 1.
    assert fit(doubled, most_k=15).k > 2
    assert fit(doubled, most_k=2).k <= 2
