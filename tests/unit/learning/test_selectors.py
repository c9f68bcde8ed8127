import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from predictor.clinical import statlog
from predictor.learning import CaseKNN, GASelector, PSOSelector
from predictor.learning.frames import read_patients, read_training
from tests.real_cases import PAPER_SEVEN, to_frame

X, y = to_frame(statlog.load()), statlog.load().outcomes


@pytest.mark.filterwarnings("ignore:No features were selected")
@parametrize_with_checks(
    [
        PSOSelector(n_particles=10, n_generations=3),
        PSOSelector(fitness="knn", v_max=4, n_particles=10, n_generations=3),
        GASelector(population_size=10, n_generations=3),
    ]
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_column_names_are_checked_as_scikit_learn_does():
    check_dataframe_column_names_consistency("PSOSelector", PSOSelector(n_generations=2))


@pytest.mark.parametrize("selector", [PSOSelector(), GASelector()])
def test_the_papers_seven_come_out_with_their_categories(selector):
    pd.testing.assert_frame_equal(selector.fit_transform(X, y), X[PAPER_SEVEN])


def test_a_pipeline_takes_categories_and_gaps():
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    scores = cross_val_score(make_pipeline(PSOSelector(), CaseKNN()), gappy, y, cv=3, scoring="roc_auc")
    assert 0.8 < scores.mean() < 0.93


def test_the_knn_fitness_takes_a_splitter_that_tests_each_row_once():
    selector = PSOSelector(fitness="knn", cv=StratifiedKFold(5), n_generations=5).fit(X, y)
    assert 100 < selector.n_evaluations_ <= 600
    assert 0.8 < selector.best_score_ < 0.9
    with pytest.raises(ValueError, match="exactly one test fold"):
        PSOSelector(fitness="knn", cv=ShuffleSplit()).fit(X, y)


@pytest.mark.parametrize(
    "wrong", [{"fitness": "auc"}, {"n_particles": 0}, {"v_max": -1}, {"n_neighbors": 1.5}]
)
def test_an_impossible_setting_is_refused(wrong):
    with pytest.raises(ValueError, match="must be"):
        PSOSelector(**wrong).fit(X, y)


def test_categories_are_matched_by_name_and_a_new_one_is_a_gap():
    selector = PSOSelector()
    known = pd.DataFrame({"pain": ["none", "typical", None], "age": pd.array([50, None, 70], "Int64")})
    assert read_training(selector, known, [0, 1, 1]).levels.tolist() == [2, 0]
    patients = pd.DataFrame({"pain": pd.Categorical(["typical", "new"]), "age": [None, 60]})
    np.testing.assert_array_equal(read_patients(selector, patients), [[1, np.nan], [np.nan, 60]])


def test_planning_and_serving_load_no_slow_library():
    code = (
        "import sys, predictor.learning.training; print({'sklearn', 'pandas', 'django'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
