"""What a default run must reach on public data, and what it must not."""

import numpy as np
import pytest

from predictor.clinical import statlog
from predictor.learning.options import TrainingOptions
from predictor.learning.training import train
from tests import pathway, real_cases
from tests.benchmarks import accuracy


@pytest.mark.parametrize(
    ("load", "coronary", "least"),
    [
        (real_cases.z_alizadeh, True, 0.897),
        (real_cases.z_alizadeh, False, 0.897),
        (real_cases.framingham, False, 0.704),
    ],
)
def test_auc_is_within_002_of_logistic_regression_on_every_column(load, coronary, least):
    report = train(load(), TrainingOptions(), coronary=coronary).report
    assert report["metrics"]["auc"] >= max(report["baselines"]["logistic"]["metrics"]["auc"] - 0.02, least)


@pytest.mark.parametrize(
    "options", [TrainingOptions(), TrainingOptions(fitness="knn", particles=20, folds=5)]
)
def test_shuffled_outcomes_cannot_be_predicted(options, no_logistic_baseline):
    assert 0.45 < np.mean(list(accuracy.shuffled_aucs(statlog.load(), options))) < 0.55


@pytest.mark.parametrize("choice", [{}, {"classifier": "paper_knn", "k": 1, "search": "none"}])
def test_repeated_patients_do_not_inflate_accuracy(choice, no_logistic_baseline):
    _, report, _ = train(real_cases.kaggle1025(), TrainingOptions(**choice))
    assert 0.7 < report["metrics"]["accuracy"] < 0.9


@pytest.mark.parametrize(("load", "least"), [(real_cases.soybean, 0.85), (real_cases.arrhythmia, 0.62)])
def test_many_classes_with_rare_ones_are_learned(load, least):
    _, report, _ = train(load(), TrainingOptions(folds=3))
    assert report["metrics"]["accuracy"] > least


def test_the_chain_on_statlog():
    figures = accuracy.repeated(statlog.load().columns(real_cases.BUNDLED_NINE), accuracy.whole_chain)
    assert 0.9 <= figures["auc"] < 0.92
    assert figures["brier"] <= 0.123


def test_the_chain_in_hungary_is_accurate_for_each_sex_and_rules_out_safely():
    hungary = real_cases.hungary()
    report = accuracy.tested(pathway.bundled("cases"), hungary)
    assert report["metrics"]["auc"] >= 0.89
    assert report["metrics"]["brier"] <= 0.122
    assert report["ruled_out"]["cases"] >= 44
    assert report["ruled_out"]["with_disease"] <= 4
    for group in report["subgroups"][:2]:
        assert abs(group["predicted"] - group["observed"]) <= 0.06


def test_the_chain_in_tehran_from_the_history_risk_factors_and_ecg():
    assert (
        accuracy.tested(pathway.bundled("cases"), real_cases.z_alizadeh_history())["metrics"]["auc"] >= 0.87
    )
