import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical import archive, statlog
from predictor.learning.knn import storage
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.selection import search
from predictor.learning.stored import FORMAT, StoredModel
from predictor.learning.training import finish, plan, run_step, train
from predictor.learning.validation import design
from tests.made_up_cases import cases_of, untidy
from tests.real_cases import PAPER_SEVEN, from_frame

STATLOG = statlog.load()
WIDE = cases_of(np.arange(60_000).reshape(-1, 1) % 1000, np.arange(60_000) % 2, [1000])
QUICK = TrainingOptions(folds=3, particles=20, generations=5)


@cache
def bundled():
    return train(STATLOG, TrainingOptions(fitness="cfs"), coronary=True)[:2]


def ignore(*_):
    pass


def lacking(model, *names):
    return model.performance(np.isin(model.classifier.cases.names, names))


def test_the_bundled_model_has_the_papers_seven_with_age_and_sex_and_an_honest_report():
    model, report = bundled()
    assert model.classifier.cases.names == ["age", "sex", *PAPER_SEVEN]
    assert model.classifier.monotone
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert (report["cases"], report["folds"], report["sample"], len(report["history"])) == (270, 10, None, 50)
    assert report["baselines"]["paper_knn"]["metrics"]["auc"] < report["metrics"]["auc"] < 0.92
    assert report["baselines"]["logistic"]["metrics"]["auc"] == pytest.approx(0.90, abs=0.015)
    assert report["chosen"]["thallium"] == 10
    assert 0 < report["chosen"]["resting_ecg"] < 10
    groups = {group["label"]: group["rows"] for group in report["subgroups"]}
    assert groups == {"Under 50": 79, "50 to 64": 153, "65 and over": 38, "Female": 87, "Male": 183}


@pytest.mark.parametrize("fitness", ["regression", "cfs", "knn"])
@pytest.mark.parametrize("coronary", [False, True])
def test_a_folds_predictions_do_not_depend_on_its_own_outcomes(fitness, coronary, monkeypatch):
    options = replace(QUICK, fitness=fitness)
    folds = design.Design.of(STATLOG, options).folds
    monkeypatch.setattr(design, "stratified_folds", lambda *_: folds)
    flipped = replace(STATLOG, outcomes=np.where(folds == 0, 1 - STATLOG.outcomes, STATLOG.outcomes))

    def result(cases, step):
        return archive.unpack(run_step(cases, options, step, ignore, coronary=coronary), FORMAT)

    np.testing.assert_equal(result(flipped, 1), result(STATLOG, 1))
    assert not np.allclose(result(flipped, 2)[1]["probabilities"], result(STATLOG, 2)[1]["probabilities"])


def test_steps_give_the_same_report_in_any_order():
    results = {step: run_step(STATLOG, QUICK, step, ignore) for step in (2, 0, 3, 1)}
    assert finish(STATLOG, QUICK, [results[step] for step in range(4)])[1] == train(STATLOG, QUICK)[1]


def test_progress_is_reported_each_generation_and_raising_cancels():
    seen = []

    def cancel_at_the_third(fraction, history):
        seen.append((fraction, len(history)))
        if len(history) == 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        run_step(STATLOG, QUICK, 1, cancel_at_the_third)
    assert seen == [(0.2, 1), (0.4, 2), (0.6, 3)]


@pytest.mark.parametrize(
    "choice",
    [
        {},
        {"search": "velocity_pso", "fitness": "knn"},
        {"search": "genetic", "classifier": "ensemble"},
        {"search": "none", "outliers": "drop", "k": 15},
        {"classifier": "paper_knn", "distance": "cosine", "scaling": "equal_width"},
        {"classifier": "paper_knn", "scaling": "mdl", "outliers": "drop"},
    ],
    ids=str,
)
@pytest.mark.parametrize("coronary", [False, True])
def test_each_option_trains_a_model_that_answers_identically_once_stored(
    choice, coronary, no_logistic_baseline
):
    model, report, _ = train(STATLOG, replace(QUICK, **choice), coronary=coronary)
    assert model.classifier.monotone == (coronary and choice.get("classifier") != "paper_knn")
    assert report["cases"] == 270
    assert 0.75 < report["metrics"]["auc"] < 0.93
    loaded = StoredModel.from_bytes(model.to_bytes())
    patients = STATLOG.columns(model.classifier.cases.names).values
    patients[np.random.default_rng(0).random(patients.shape) < 0.2] = np.nan
    np.testing.assert_equal(vars(loaded.classifier.score(patients)), vars(model.classifier.score(patients)))
    assert lacking(loaded, "thallium", "vessels") == lacking(model, "thallium", "vessels")


def test_required_findings_are_in_every_fold_and_excluded_ones_in_none():
    model, report, _ = train(STATLOG, replace(QUICK, required=("cholesterol",), excluded=("thallium", "sex")))
    assert "cholesterol" in model.classifier.cases.names
    assert report["chosen"]["cholesterol"] == 3
    assert not {"thallium", "sex"} & {*model.classifier.cases.names, *report["chosen"]}
    assert "female" in [group["name"] for group in report["subgroups"]]


def test_a_coronary_model_keeps_age_sex_and_chest_pain_unless_they_are_excluded():
    values = STATLOG.values.copy()
    values[:, :3] = np.random.default_rng(0).permutation(values[:, :3])

    model, report, _ = train(
        replace(STATLOG, values=values), replace(QUICK, excluded=("sex",)), coronary=True
    )

    assert model.classifier.cases.names[:2] == ["age", "chest_pain"]
    assert (report["chosen"]["age"], report["chosen"]["chest_pain"]) == (3, 3)


def test_a_run_can_keep_a_list_of_findings():
    options = replace(QUICK, classifier="ensemble").keeping(["cholesterol", "vessels"], among=STATLOG.names)

    assert train(STATLOG, options, coronary=True).model.classifier.cases.names == ["cholesterol", "vessels"]


def test_the_held_out_probabilities_are_those_that_the_report_measures(monkeypatch):
    monkeypatch.setattr(design, "MOST_CASES", 200)

    _, report, held_out = train(STATLOG, QUICK, coronary=True)

    errors = held_out.probabilities[:, 1] - STATLOG.outcomes[held_out.rows]
    assert np.mean(errors**2) == pytest.approx(report["metrics"]["brier"])
    assert report["metrics"]["brier"] < 0.16


def test_a_run_without_a_search_can_be_cancelled_between_its_fits():
    options, calls = replace(QUICK, search="none"), []
    results = [run_step(STATLOG, options, step, lambda *_, at=step: calls.append(at)) for step in range(4)]

    finish(STATLOG, options, results, checkpoint=lambda: calls.append("finish"))

    assert (calls.count(1), calls.count("finish")) == (3, 3)


@pytest.mark.parametrize("name", ["sex", "chest_pain"])
@pytest.mark.parametrize("classifier", ["case_knn", "ensemble", "paper_knn"])
def test_a_patient_of_a_kind_that_a_coronary_model_never_saw_has_no_close_case(
    name, classifier, no_logistic_baseline
):
    column = STATLOG.values[:, STATLOG.names.index(name)]
    only = np.bincount(column.astype(int)).argmax()
    trained = train(STATLOG.rows(column == only), replace(QUICK, classifier=classifier), coronary=True)
    model = storage.from_bytes(storage.to_bytes(trained.model.classifier))
    at = model.cases.names.index(name)
    patients = model.cases.values[[0, 0, 0]]
    patients[:, at] = only, np.nan, only == 0

    scores = model.score(patients)

    assert scores.far.tolist() == scores.rare[:, at].tolist() == [False, False, True]
    assert model.assess(patients[2]).scores.far[0]
    if model.monotone:
        assert scores.probabilities[2] == pytest.approx(scores.probabilities[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("choice", [{}, {"fitness": "cfs"}, {"fitness": "knn"}, {"classifier": "paper_knn"}])
def test_numbers_near_the_smallest_train_as_ordinary_ones_do(choice, monkeypatch):
    for module in (design, search):  # folds are dealt by a digest of the values
        monkeypatch.setattr(module, "duplicate_groups", lambda values: np.arange(len(values)))
    numbers = STATLOG.columns(["age", "max_heart_rate", "st_depression", "vessels"])
    tiny = replace(numbers, values=numbers.values * 2.0**-1000)

    (model, report, _), usual = (train(each, replace(QUICK, **choice)) for each in (tiny, numbers))

    assert report["metrics"] == pytest.approx(usual.report["metrics"], abs=1e-3)
    for name, baseline in report["baselines"].items():
        assert baseline["metrics"] == pytest.approx(usual.report["baselines"][name]["metrics"], abs=1e-3)
    assert model.classifier.score(np.full((1, len(model.classifier.cases.findings)), 1e15)).far.all()


def test_a_run_gives_the_same_report_when_its_baselines_are_fitted_on_another_core(monkeypatch):
    cases, reports = untidy(1, 8000, columns=10), []
    for threads in "12":
        monkeypatch.setenv("HEARTDSS_THREADS", threads)
        reports.append(train(cases, QUICK).report)

    assert reports[0] == reports[1]


def test_opening_a_model_and_scoring_load_no_heavy_library(tmp_path):
    (tmp_path / "model").write_bytes(bundled()[0].to_bytes())
    code = """
import sys
from predictor.learning.selection import search
from predictor.learning.stored import StoredModel
model = StoredModel.from_bytes(open(sys.argv[1], "rb").read())
model.classifier.warm_up()
model.performance(model.classifier.cases.values[0] > 100)
print({"sklearn", "pandas", "scipy.stats"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"]).strip() == b"set()"


def test_large_data_is_validated_on_a_sample_but_the_model_keeps_every_case(monkeypatch):
    monkeypatch.setattr(design, "MOST_CASES", 90)
    model, report, _ = train(STATLOG, QUICK)
    assert (report["sample"], report["cases"], len(model.classifier.cases)) == (90, 90, 270)


def test_performance_falls_with_what_is_missing_down_to_chance():
    model, report = bundled()
    some, most = lacking(model, "vessels", "thallium"), lacking(model, *PAPER_SEVEN[1:])
    assert lacking(model) is None
    assert report["metrics"]["auc"] > some.auc > most.auc > 0.65
    assert report["metrics"]["brier"] < some.brier < most.brier
    assert lacking(model, "age", "sex", *PAPER_SEVEN).auc == pytest.approx(0.5, abs=0.03)


def test_bytes_that_are_not_this_releases_model_are_unreadable():
    stored = bundled()[0].to_bytes()
    for wrong in (b"", stored[:-100], STATLOG.to_bytes(), archive.pack(FORMAT + 1, {}, {})):
        with pytest.raises(archive.Unreadable):
            StoredModel.from_bytes(wrong)


@pytest.mark.parametrize(
    ("cases", "choice", "message"),
    [
        (STATLOG.rows(np.arange(19)), {}, "at least 20 cases, and there are 19"),
        (STATLOG.rows(STATLOG.outcomes == 1), {}, "Every case has the outcome “present”"),
        (STATLOG.rows(np.arange(50) % 5), {}, "only 5 different rows"),
        (replace(STATLOG, values=STATLOG.values * np.nan), {}, "No finding is usable"),
        (STATLOG, {"excluded": tuple(STATLOG.names)}, "No finding is usable"),
        (STATLOG.rows(STATLOG.values[:, 1] == 1), {"required": ("sex",)}, "“Sex” is required"),
        (STATLOG, {"required": ("height",)}, "no finding named “height”"),
        (STATLOG, {"required": ("age",), "excluded": ("age",)}, "both required and excluded"),
        (WIDE, {"classifier": "paper_knn", "distance": "cosine"}, "Cosine distance takes at most"),
        (STATLOG, {"folds": 1}, "Validation folds: must be a whole number from 2 to 20"),
        (STATLOG, {"v_max": np.nan}, "Largest velocity"),
        (STATLOG, {"search": "annealing"}, "must be one of pso"),
        (STATLOG, {"search": "none", "classifier": "ensemble"}, "needs a search"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_the_reason(cases, choice, message):
    with pytest.raises(TrainingError, match=message):
        plan(cases, TrainingOptions(**choice))


def test_a_fold_that_selects_nothing_predicts_the_prevalence_and_only_the_final_search_fails():
    cases = from_frame(pd.DataFrame({"turn": np.arange(60.0)}), pd.Series(np.arange(60) % 4 == 0))
    by_cfs = replace(QUICK, fitness="cfs")
    header, predictions = archive.unpack(run_step(cases, by_cfs, 1, ignore), FORMAT)
    assert header["names"] == []
    assert predictions["probabilities"][:, 1] == pytest.approx(0.25, abs=0.015)
    for options in (QUICK, by_cfs):
        with pytest.raises(TrainingError, match="found no finding"):
            run_step(cases, options, 0, ignore)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    sizes=st.lists(st.sampled_from([0, 1, 2, 15]), min_size=1, max_size=3).filter(any),
    gaps=st.sampled_from([0, 0.3, 0.9]),
    classifier=st.sampled_from(["case_knn", "ensemble", "paper_knn"]),
    fitness=st.sampled_from(["regression", "cfs", "knn"]),
    k=st.sampled_from([None, 1, 1000]),
)
def test_rare_classes_and_gaps_give_a_model(seed, sizes, gaps, classifier, fitness, k):
    random = np.random.default_rng(seed)
    outcomes = np.repeat(np.arange(len(sizes) + 1), [20, *sizes])
    frame = pd.DataFrame(random.normal(outcomes[:, None] * 2, size=(len(outcomes), 3)) * [1, 1e12, 1e-9])
    frame = frame.assign(word=random.choice(list("abc"), len(frame)), same=1.0)
    cases = from_frame(
        frame.mask(random.random(frame.shape) < gaps).assign(told=np.arange(len(frame))), pd.Series(outcomes)
    )
    cases = replace(cases, classes=tuple("wxyz"[: len(sizes) + 1]), outcomes=outcomes)
    # With a required finding there is always a model, however little the search finds.
    options = replace(QUICK, classifier=classifier, fitness=fitness, k=k, required=("told",))
    model, report, _ = train(cases, options, coronary=len(sizes) == 1)
    json.dumps(report, allow_nan=False)
    assert np.sum(report["confusion"]) == len(cases)
    assert 0 <= lacking(model, model.classifier.cases.names[0]).brier <= 1
