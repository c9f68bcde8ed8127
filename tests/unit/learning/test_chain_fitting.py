"""A clinic's own patients, of whom few were tested, make the chain better and never worse."""

from dataclasses import replace

import numpy as np
import pytest

from predictor.clinical import statlog
from predictor.learning import chain_fitting, training
from predictor.learning.learner import Learner
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.learning.stored import StoredModel
from tests import pathway
from tests.made_up_clinic import LIKE_THE_GUIDELINE, SICKER_WITH_A_MARKER, clinic

QUICK = TrainingOptions(particles=10, generations=5, folds=3)


def ignore(*_):
    pass


def trained(registry, options=QUICK):
    return pathway.trained(registry, options)


def recalibrated(registry):
    published = pathway.bundled("guideline")
    return published.with_settings(chain_fitting.to_other_patients(published, registry))


@pytest.mark.parametrize("learn", [trained, recalibrated])
@pytest.mark.parametrize(("size", "most_off"), [(150, 0.04), (3000, 0.02)])
@pytest.mark.parametrize(
    ("kind", "least_gain"), [(LIKE_THE_GUIDELINE, -0.001), (SICKER_WITH_A_MARKER, 0.005)]
)
def test_it_is_no_worse_than_the_published_chain_and_finds_the_true_rate(
    learn, size, most_off, kind, least_gain
):
    fresh = clinic(10_000, 99, **kind)
    figures = [fresh.judge(learn(clinic(size, seed, **kind).registry)) for seed in range(10)]
    brier, history_error = np.mean(figures, axis=0)
    assert brier <= fresh.judge(pathway.bundled("guideline"))[0] - least_gain
    assert abs(history_error) <= most_off


def test_the_cases_vote_on_the_clinics_own_column_and_leave_the_rest_to_publications():
    registry, fresh = (clinic(1000, seed, **SICKER_WITH_A_MARKER) for seed in (1, 2))
    scorer = trained(registry.registry)
    assert scorer.classifier.cases.names == ["age", "sex", "chest_pain", "marker"]
    assert fresh.judge(scorer)[0] < fresh.judge(recalibrated(registry.registry))[0] - 0.01


def test_untested_patients_also_correct_the_cases_start():
    registry, fresh = (clinic(3000, seed, **LIKE_THE_GUIDELINE) for seed in (1, 2))
    options, tested_alone = replace(QUICK, start="cases"), registry.everyone.rows(registry.tested)
    corrected, biased = (fresh.judge(trained(each, options))[1] for each in (registry.registry, tested_alone))
    assert abs(corrected) < biased - 0.02


def test_untested_patients_are_counted_but_never_stored_as_cases():
    registry = clinic(200, 1, **SICKER_WITH_A_MARKER).registry
    model, report, _ = training.train(registry, QUICK, coronary=True)
    reopened = StoredModel.from_bytes(model.to_bytes())
    assert (report["cases"], report["untested"]) == (len(registry), 200 - len(registry))
    assert (len(reopened.classifier.cases), reopened.chain) == (len(registry), model.chain)
    assert not any(len(each.untested) for each in (reopened.classifier.cases, reopened.fold_models.cases))


def test_a_folds_own_outcomes_play_no_part_in_its_chain():
    registry = clinic(200, 1, **SICKER_WITH_A_MARKER).registry
    learner = Learner(registry, QUICK, coronary=True)
    outside = learner.design.folds != 0
    from_the_run = training.train(registry, QUICK, coronary=True).model.fold_models.chains[0]
    assert from_the_run == trained(registry.rows(outside)).settings


def test_a_default_run_chooses_the_start():
    many, everyone_tested = clinic(2000, 1, **SICKER_WITH_A_MARKER), statlog.load()
    assert chain_fitting.choose_start(many.registry) == "guideline"
    assert chain_fitting.choose_start(everyone_tested.rows(np.arange(100))) == "guideline"
    assert chain_fitting.choose_start(everyone_tested) == "cases"
    assert chain_fitting.choose_start(many.registry.columns(["age", "sex", "marker"])) == "cases"


def test_no_model_learns_from_a_steering_finding_or_from_an_unstable_patient():
    cases = statlog.load()
    presentation = pathway.bundled("cases").findings[9]
    unstable = (np.arange(len(cases)) < 50) & (cases.outcomes == 1)
    cases = replace(
        cases, findings=(*cases.findings, presentation), values=np.column_stack([cases.values, unstable])
    )
    model, report, held_out = training.train(cases, replace(QUICK, search="none"), coronary=True)
    assert presentation.name == "presentation"
    assert model.classifier.cases.names == cases.names[:-1]
    assert held_out.rows.tolist() == np.flatnonzero(~unstable).tolist()
    assert report["cases"] == len(model.classifier.cases) == (~unstable).sum()
    with pytest.raises(TrainingError, match="only steers"):
        training.plan(cases, replace(QUICK, required=("presentation",)), coronary=True)
