import doctest
import pickle

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from predictor.clinical import statlog
from predictor.learning import CaseKNN, PaperKNN, PSOSelector, estimators, selectors
from tests.real_cases import to_frame

STATLOG = statlog.load()
DIRECTIONS = {
    "age": 1,
    "sex": ["female", "male"],
    "max_heart_rate": -1,
    "thallium": ["normal", {"fixed_defect", "reversible_defect"}],
}


@parametrize_with_checks(
    [CaseKNN(), PaperKNN(distance="cosine"), PaperKNN(choose_k=True, scaling="mdl", outliers="drop")]
)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


def test_the_clinical_model_works_after_a_selector_in_a_pipeline():
    selector = PSOSelector(n_particles=20, n_generations=10).set_output(transform="pandas")
    labels = np.array(STATLOG.classes)[STATLOG.outcomes]

    scores = cross_val_score(make_pipeline(selector, CaseKNN()), to_frame(STATLOG), labels, scoring="roc_auc")

    assert 0.85 < scores.mean() < 0.93


def test_the_papers_knn_finds_scikit_learns_neighbours():
    values = MinMaxScaler().fit_transform(np.random.default_rng(0).random((300, 4)))
    patients, outcomes = np.random.default_rng(1).uniform(0.1, 0.9, (50, 4)), values[:, 0] > 0.5

    ours, theirs = (
        each.fit(values, outcomes).kneighbors(patients) for each in (PaperKNN(), KNeighborsClassifier())
    )

    assert ours[0] == pytest.approx(theirs[0], abs=1e-6)
    assert np.array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("directions", [None, DIRECTIONS])
def test_kneighbors_gives_the_cases_that_an_assessment_shows(directions):
    model = CaseKNN(directions=directions).fit(to_frame(STATLOG), STATLOG.outcomes)
    patients = STATLOG.rows(np.arange(10))
    patients.values[::2, -2:] = np.nan

    rows = model.kneighbors(to_frame(patients), return_distance=False)

    assert rows.tolist() == [model.classifier_.assess(values).cases.tolist() for values in patients.values]


def test_kneighbors_counts_rows_as_they_were_given_when_outliers_are_left_out():
    model = PaperKNN(1, outliers="drop").fit([[value] for value in [500, *range(20)]], np.arange(21) % 2)

    assert model.kneighbors([[7]], return_distance=False).tolist() == [[8]]


def test_directions_hold_even_against_the_data_and_survive_pickling():
    X = to_frame(STATLOG)
    model = CaseKNN(directions=DIRECTIONS).fit(X, 1 - STATLOG.outcomes)
    model = pickle.loads(pickle.dumps(model))

    def risks(**findings):
        return model.predict_proba(X.assign(**findings))[:, 1]

    assert (risks(age=70) >= risks(age=40)).all()
    assert (risks(max_heart_rate=100) >= risks(max_heart_rate=180)).all()
    assert (risks(thallium="fixed_defect") >= risks(thallium="normal")).all()
    assert (risks(vessels=3) < risks(vessels=0)).all()
    low, high = model.predict_interval(X)
    assert ((low < model.predict_proba(X)) & (model.predict_proba(X) < high)).all()


@pytest.mark.parametrize(
    ("directions", "message"),
    [
        ({"height": 1}, "not a column"),
        ({"age": 2}, "must be 1 or -1"),
        ({"thallium": 1}, "must list its categories"),
        ({"thallium": ["normal", "fixed_defect"]}, "leaves out 'reversible_defect'"),
    ],
)
def test_a_wrong_direction_is_named(directions, message):
    with pytest.raises(ValueError, match=message):
        CaseKNN(directions=directions).fit(to_frame(STATLOG), STATLOG.outcomes)


@pytest.mark.parametrize("module", [estimators, selectors])
def test_the_docstrings_examples_hold(module):
    failed, attempted = doctest.testmod(module)

    assert attempted > 0 == failed


@pytest.mark.parametrize("model", [CaseKNN(0), CaseKNN(outliers="keep"), PaperKNN(distance="manhattan")])
def test_a_wrong_parameter_is_named(model):
    with pytest.raises(ValueError, match=r"n_neighbors|outliers|distance"):
        model.fit(STATLOG.values, STATLOG.outcomes)
