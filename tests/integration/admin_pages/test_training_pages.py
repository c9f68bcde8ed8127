from dataclasses import asdict, fields

import pytest

from predictor import jobs
from predictor.learning.options import TrainingOptions
from predictor.models import Job, Step, TrainingRun
from predictor.services.lifecycle import training
from predictor.web.admin.runs import MOST_DRAWINGS
from tests import made_up

NEW = "/admin/runs/new/"


def options():
    return training.options_from(TrainingRun.objects.get().options)


def try_again(page):
    return next(given["href"] for _, given in page.tags if given.get("href", "").startswith(f"{NEW}?"))


def test_the_form_sent_as_it_opens_retrains_the_bundled_model_with_the_defaults(desk):
    form = desk.open(NEW)
    assert {option.name for option in fields(TrainingOptions) if option.metadata} <= form.sent.keys()
    desk.send(form)
    assert (TrainingRun.objects.get().model.name, options()) == ("coronary", TrainingOptions())


def test_a_form_sent_twice_starts_one_run_even_once_the_first_has_ended(desk):
    form, typed = desk.open(NEW), {"model": "+", "new_name": "Second", "folds": 2}
    first = desk.send(form, typed)
    jobs.run_due()
    assert desk.send(form, typed).address == first.address
    assert TrainingRun.objects.count() == 1


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"dataset": []}, "Choose a dataset"),
        ({"model": "+", "new_name": ""}, "Name the new model"),
        ({"model": "+", "new_name": "Coronary"}, "There is a model of that name"),
        ({"model": "+", "new_name": "two words"}, "Name of the new model: A model's name is"),
        ({"required": ["age"], "excluded": ["age"]}, "cannot be both required and excluded"),
        ({"excluded": ["height"]}, "have no finding “height”"),
        ({"particles": "0"}, "Particles: Ensure this value is greater"),
        ({"v_max": "nan"}, "Largest velocity: Enter a number"),
        ({"search": "none", "classifier": "ensemble"}, "it needs a search"),
    ],
)
def test_a_wrong_choice_is_explained_and_the_rest_is_kept(desk, typed, message):
    refused = desk.send(desk.open(NEW), typed, seed="77")
    assert message in refused.text
    assert refused.value("seed") == "77"
    assert not TrainingRun.objects.exists()


def test_a_dataset_of_another_outcome_is_steered_to_a_new_model(desk, bundled):
    other = desk.add_dataset(made_up.hospital(60), "Ten years.csv", outcome="other", outcome_name="Infarct")
    form = desk.open(NEW, dataset=other.pk)
    assert (form.value("model"), form.value("new_name")) == ("+", "ten-years")
    assert "is about Infarct" in desk.send(form, model="coronary").text
    assert "is about Infarct" in desk.send(form, dataset=[bundled.pk, other.pk]).text


def test_a_dataset_is_steered_to_the_model_that_it_has_trained_or_to_none(desk):
    dataset = desk.add_dataset(made_up.hospital(60))
    assert not desk.open(NEW, dataset=dataset.pk).sent["model"]
    desk.train(dataset, model="+", new_name="ward")
    assert desk.open(NEW, dataset=dataset.pk).value("model") == "ward"


def test_trying_again_keeps_a_new_models_name(desk):
    run = desk.send(desk.open(NEW), model="+", new_name="second")
    jobs.end(Job.objects.get(), "failed", "The disk was full.")
    form = desk.open(try_again(desk.open(run.address)))
    assert (form.value("model"), form.value("new_name")) == ("+", "second")


def test_a_failed_run_says_why_and_can_be_repeated_with_its_options(desk):
    run = desk.send(desk.open(NEW), required=["age"], excluded=["sex"], k="9", search="genetic")
    chosen = options()
    jobs.end(Job.objects.get(), "failed", "The disk was full.")
    failed = desk.open(run.address)
    assert "This run failed The disk was full." in failed.text
    assert "The last training run of coronary failed" in desk.open("/admin/").text
    desk.send(desk.open(try_again(failed)))
    assert TrainingRun.objects.count() == 2
    assert training.options_from(TrainingRun.objects.latest("pk").options) == chosen
    assert asdict(chosen).items() >= {"required": ("age",), "excluded": ("sex",), "k": 9}.items()


def test_a_run_says_that_it_waits_only_while_no_worker_is_alive(desk):
    run = desk.send(desk.open(NEW))
    assert "Waiting for a worker" in run.text
    assert "No worker is running" in desk.open("/admin/").text
    jobs.worker_seen("one")
    assert "Waiting for a worker" not in desk.open(run.address).text
    assert "Nothing needs your attention" in desk.open("/admin/").text


def test_a_watched_search_shows_each_generation_but_is_seldom_redrawn(desk):
    address = desk.send(desk.open(NEW), generations=47).address
    Job.objects.update(status="running")
    drawings = set()
    for done in range(1, 48):
        history = [{"best": generation / 50, "mean": 0.01} for generation in range(done)]
        Step.objects.filter(number=0).update(status="running", history=history)
        page = desk.open(address)
        assert done == 47 or f"Choosing findings, generation {done} of 47" in page.text
        drawings.update(page.images)
    assert len(drawings) == MOST_DRAWINGS
    assert "47 0.9200 0.0100" in page.text


def test_cancelling_too_late_leaves_the_version(desk):
    address = desk.send(desk.open(NEW), folds=2).address
    jobs.run_due()
    page = desk.post(f"{address}cancel/")
    assert "This run has already ended" in page.text
    assert "Version 2 is trained" in page.text
