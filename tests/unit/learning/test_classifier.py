import ast
import inspect
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.extending import is_jitted

from predictor.clinical import archive, statlog
from predictor.clinical.chain import ChainSettings, Recalibration
from predictor.learning.kernel.index import compile_search
from predictor.learning.knn import (
    cached_vote,
    calibration,
    cautions,
    coordinates,
    next_tests,
    storage,
    vote_curves,
    vote_rule,
)
from predictor.learning.knn.classifier import Classifier
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.selection import regression_fitness
from tests.made_up_cases import cases_of, untidy
from tests.pathway import bundled
from tests.real_cases import PAPER_SEVEN

KINDS = {
    "clinical": {},
    "ensemble": {"classifier": "ensemble"},
    "monotone": {},
    "monotone_ensemble": {"classifier": "ensemble"},
    "paper": {"classifier": "paper_knn"},
    "paper_cosine": {"classifier": "paper_knn", "distance": "cosine", "scaling": "equal_width"},
}
every_kind = pytest.mark.parametrize("kind", KINDS)
SEVEN = statlog.load().columns(PAPER_SEVEN)


def fit(cases, kind="clinical", **options):
    subsets = np.random.default_rng(0).random((4, len(cases.findings))) < 0.7
    return Classifier.fit(
        cases, TrainingOptions(**KINDS[kind], **options), subsets, directed="monotone" in kind
    )


def same_scores(one, other):
    return all(np.array_equal(getattr(one, field.name), getattr(other, field.name)) for field in fields(one))


def patient(**changes):
    usual = dict(zip(PAPER_SEVEN, [3, 0, 140, 1, 1.2, 1, 2], strict=True))
    return np.array(list((usual | changes).values()), float)


@every_kind
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    rows=st.sampled_from([1, 2, 7, 60, 300]),
    columns=st.integers(0, 10),
    classes=st.integers(2, 4),
    gaps=st.sampled_from([0, 0.2, 0.9]),
)
def test_every_answer_is_whole_and_the_same_by_any_route(kind, seed, rows, columns, classes, gaps):
    classes = 2 if "monotone" in kind else classes
    cases = untidy(seed, rows, columns, classes, gaps)
    model, patients = fit(cases, kind), untidy(seed, 6, columns, classes, 0.3).values

    scores = model.score(patients)

    assert np.array_equal(scores.probabilities, model.probabilities(patients))
    assert scores.probabilities.sum(axis=1) == pytest.approx(1)
    assert ((scores.low > 0) & (scores.low <= scores.probabilities)).all()
    assert ((scores.high < 1) & (scores.high >= scores.probabilities)).all()
    for row, values in enumerate(patients):
        evidence = model.assess(values)
        assert same_scores(evidence.scores, model.score(values[None]))
        assert np.array_equal(evidence.scores.probabilities[0], scores.probabilities[row])
        assert (np.diff(evidence.distances) >= 0).all()
        assert len(set(evidence.cases)) == min(evidence.vote.sum(), 50)
        assert evidence.weighted_vote.sum() == pytest.approx(1)
        present = np.isin(np.arange(classes), cases.outcomes)
        assert (evidence.nearest_by_class >= 0).tolist() == present.tolist()
        assert cases.outcomes[evidence.nearest_by_class[present]].tolist() == np.flatnonzero(present).tolist()
        assert np.nanmin(evidence.distance_by_class) == evidence.distances[0]
        hidden = model.probabilities(values + np.where(np.eye(columns), np.nan, 0))
        hidden[np.isnan(values)] = np.nan
        assert evidence.without == pytest.approx(hidden, abs=1e-6, nan_ok=True)
        for test in evidence.next_tests:
            completed = model.score(test.values)
            assert test.probabilities == pytest.approx(completed.probabilities, abs=1e-6)
            assert np.array_equal(test.far, completed.far)
            assert test.chances.sum() == pytest.approx(1)


@every_kind
@pytest.mark.parametrize("rows", [200, 4500])
def test_neither_row_order_nor_storing_changes_an_answer(kind, rows):
    cases, patients = untidy(1, rows), untidy(1, 150, gaps=0.3).values
    model = fit(cases, kind)

    for other in fit(cases.rows(np.arange(rows)[::-1]), kind), storage.from_bytes(storage.to_bytes(model)):
        assert same_scores(other.score(patients), model.score(patients))
        shown = [each.cases.values[each.assess(patients[0]).cases] for each in (model, other)]
        np.testing.assert_array_equal(*shown)


@every_kind
def test_with_nothing_to_go_on_it_gives_the_prevalence(kind):
    assert fit(SEVEN.columns([]), kind).probabilities(np.empty((1, 0)))[0, 1] == pytest.approx(
        120 / 270, abs=1e-4
    )


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "monotone" not in kind])
def test_a_class_with_no_cases_gets_almost_nothing(kind):
    cases = cases_of(SEVEN.values, SEVEN.outcomes * 2, SEVEN.levels)

    assert fit(cases, kind).probabilities(SEVEN.values)[:, 1].max() < 1e-4


def test_no_cases_is_a_clear_error():
    with pytest.raises(TrainingError, match="no cases"):
        fit(SEVEN.rows(np.zeros(270, bool)))


@pytest.mark.parametrize("kind", ["clinical", "ensemble"])
def test_the_weights_shown_add_up_to_the_vote(kind):
    evidence = fit(SEVEN, kind, k=10).assess(patient())
    outcomes = SEVEN.outcomes[evidence.cases]

    assert np.bincount(outcomes, minlength=2).tolist() == evidence.vote.tolist()
    assert np.bincount(outcomes, evidence.weights, 2) == pytest.approx(evidence.weighted_vote)


def test_when_thousands_tie_all_vote_and_a_fair_fifty_are_shown():
    cases = cases_of(np.arange(12_000)[:, None] % 2, np.arange(12_000) % 6 == 0, [2])

    evidence = fit(cases).assess(np.array([0.0]))

    assert evidence.vote.tolist() == [4000, 2000]
    assert 8 <= cases.outcomes[evidence.cases].sum() <= 26


@every_kind
def test_a_value_out_of_range_is_flagged_and_scored_as_the_nearest_in_range(kind):
    scores = fit(SEVEN, kind).score(np.array([patient(st_depression=-3), patient(st_depression=0)]))

    assert np.array_equal(*scores.probabilities)
    assert np.argwhere(scores.out_of_range).tolist() == [[0, 4]]


def test_a_rare_category_and_an_outlying_number_are_flagged():
    scores = fit(SEVEN).score(np.array([patient(), patient(resting_ecg=1), patient(st_depression=7)]))

    assert np.argwhere(scores.rare).tolist() == [[1, 1]]
    assert np.argwhere(scores.outlying).tolist() == [[2, 4]]


def test_outlying_cases_are_counted_and_can_be_left_out():
    cases = cases_of([[value] for value in [*range(20), 500]], np.arange(21) % 2)

    flagged, dropped = fit(cases), fit(cases, outliers="drop")

    assert (flagged.outliers, len(flagged.cases), dropped.outliers, len(dropped.cases)) == (1, 21, 1, 20)
    assert dropped.score(np.array([[500.0]])).outlying.all()


@every_kind
def test_a_patient_is_far_even_in_findings_that_say_nothing_of_the_outcome(kind):
    random = np.random.default_rng(0)
    signal, build = random.normal(size=(2, 400))
    values = np.column_stack([signal, build, build + random.normal(0, 0.1, 400)])

    scores = fit(cases_of(values, signal > 0), kind).score(np.array([[0, 2, -2], [0, 1, 1], [0, 2, np.nan]]))

    assert scores.far.tolist() == [True, False, False]
    assert not scores.out_of_range.any()


def test_findings_of_one_test_share_a_next_test_and_the_most_informative_comes_first():
    missing = dict.fromkeys(
        ["chest_pain", "resting_ecg", "max_heart_rate", "st_depression", "thallium"], np.nan
    )

    tests = fit(SEVEN).assess(patient(**missing)).next_tests

    added = {test.test: test.findings.tolist() for test in tests}
    assert added == {"chest_pain": [0], "resting_ecg": [1], "exercise_test": [2, 4], "thallium_scan": [6]}
    assert tests[-1].test == "resting_ecg"
    assert (np.diff([test.information for test in tests]) < 0).all()
    for test in tests:
        now = test.chances @ test.probabilities
        afterwards = test.chances @ (test.probabilities * np.log2(test.probabilities)).sum(axis=1)
        assert test.information == pytest.approx(afterwards - now @ np.log2(now))


def test_a_next_test_draws_on_the_cases_that_had_the_test_however_few():
    values = SEVEN.values.copy()
    values[20:, 6] = values[:, 5] = np.nan

    (test,) = fit(cases_of(values, SEVEN.outcomes, SEVEN.levels)).assess(values[30]).next_tests

    results, counts = np.unique(values[:20, 6], return_counts=True)
    assert test.values[:, 6].tolist() == results.tolist()
    assert test.chances == pytest.approx(counts / 20)


@pytest.mark.parametrize("kind", ["clinical", "monotone"])
def test_threads_share_a_model_that_can_hold_few_patterns(kind, monkeypatch):
    patients = SEVEN.values + np.where(np.random.default_rng(0).random(SEVEN.values.shape) < 0.3, np.nan, 0)
    expected = fit(SEVEN, kind).probabilities(patients)
    monkeypatch.setattr(vote_rule, "MOST_PATTERNS", 3)
    model = fit(SEVEN, kind)

    with ThreadPoolExecutor(8) as pool:
        answers = [evidence.scores.probabilities[0] for evidence in pool.map(model.assess, patients)]

    assert np.array_equal(answers, expected)
    assert np.array_equal(model.probabilities(patients), expected)


@every_kind
def test_a_discarded_model_frees_its_cases_without_the_garbage_collector(kind):
    model = fit(SEVEN, kind)
    model.warm_up()
    base = weakref.ref(model.placed.base)

    del model

    assert base() is None


def compiled_signatures():
    """The number of versions of every compiled function in `learning` that this process has."""
    modules = [module for name, module in sys.modules.items() if name.startswith("predictor.learning.")]
    return {
        each: len(each.signatures) for module in modules for each in vars(module).values() if is_jitted(each)
    }


@pytest.mark.parametrize("start", ["guideline", "cases"])
def test_no_form_of_input_or_settings_compiles_the_rules_again(start):
    scorer = bundled(start)
    scorer.warm_up()
    before = compiled_signatures()

    frozen = scorer.columns(SEVEN.findings, SEVEN.values)
    frozen.flags.writeable = False
    other = scorer.with_settings(ChainSettings(start, 0.2, 1, Recalibration(1, np.float64(2))))
    for values in frozen, np.asfortranarray(frozen), frozen.astype(np.float32), frozen[::2], frozen[:0]:
        other.score(values).decisions.cohort.likelihoods()
    other.explain(frozen[0])

    assert compiled_signatures() == before


@every_kind
def test_no_form_of_input_sets_the_compiler_going_again(kind):
    model, frozen = fit(SEVEN, kind), SEVEN.values.copy()
    frozen.flags.writeable = False
    model.warm_up()
    before = compiled_signatures()

    model = storage.from_bytes(storage.to_bytes(model))
    for values in frozen, np.asfortranarray(frozen), frozen.astype(np.float32), frozen[::2], frozen[:0]:
        model.score(values)
    model.assess(frozen[0])
    model.assess(np.full(7, np.nan))
    compile_search()

    assert compiled_signatures() == before


@pytest.mark.parametrize(
    "module", [cached_vote, coordinates, calibration, cautions, vote_curves, next_tests, regression_fitness]
)
def test_compiled_code_takes_from_other_files_only_what_the_cache_is_named_after(module):
    tree = ast.parse(inspect.getsource(module))
    imports = [node for node in tree.body if isinstance(node, ast.ImportFrom)]
    origins = {alias.asname or alias.name: node.module for node in imports for alias in node.names}
    compiled = [each.py_func for each in vars(module).values() if is_jitted(each)]

    used = {origins.get(name, "") for function in compiled for name in function.__code__.co_names}

    assert compiled
    assert not [each for each in used if each.startswith("predictor") and ".kernel" not in each]


@every_kind
@pytest.mark.parametrize(("unit", "zero"), [(2.0**-150, 0), (2.0**-1000, 0), (2.0**40, 0), (1, 1e12)])
def test_a_numbers_unit_changes_nothing(kind, unit, zero):
    values = SEVEN.values.copy()
    values[:, 2] = values[:, 2] * unit + zero

    moved, usual = (
        fit(cases_of(each, SEVEN.outcomes, SEVEN.levels), kind).probabilities(each)
        for each in (values, SEVEN.values)
    )

    assert moved == pytest.approx(usual, abs=1e-4)


def test_a_category_may_have_hundreds_of_options():
    options = np.random.default_rng(0).zipf(1.5, 3000) % 500
    model = fit(cases_of(options[:, None], options % 2, [500]))

    assert model.probabilities(np.array([[1.0], [2], [3]])).argmax(axis=1).tolist() == [1, 0, 1]


def test_categories_together_get_a_bounded_number_of_columns():
    values = np.random.default_rng(0).integers(64, size=(500, 100))

    model = fit(cases_of(values, values[:, 0] % 2, [64] * 100))

    assert len(model.placed.coordinates.findings) <= coordinates.MOST_INDICATORS


@pytest.mark.parametrize("kind", ["clinical", "monotone"])
@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_skewed_number_keeps_its_meaning_and_is_no_outlier(kind, unit):
    random = np.random.default_rng(0)
    calcium = np.where(random.random(3000) < 0.6, 0, random.lognormal(4, 1.8, 3000))
    outcomes = random.random(3000) < 1 / (1 + np.exp(3 - 0.55 * np.log1p(calcium)))
    model = fit(cases_of(calcium[:, None] * unit, outcomes), kind, outliers="drop")

    scores = model.score(np.array([[0.0], [20], [200], [3000]]) * unit)

    assert scores.probabilities[:, 1] == pytest.approx([0.05, 0.21, 0.48, 0.8], abs=0.12)
    assert len(model.cases) == 3000
    assert not scores.outlying.any()


def test_a_vote_rule_that_this_release_lacks_is_named():
    header, fields = archive.unpack(storage.to_bytes(fit(SEVEN, "monotone")), storage.FORMAT)

    with pytest.raises(archive.Unreadable, match="“monotone” version 9"):
        storage.from_bytes(archive.pack(storage.FORMAT, header | {"vote_rule_version": 9}, fields))
