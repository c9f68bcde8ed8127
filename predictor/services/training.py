"""Training runs, and the first version that a new site starts with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from predictor import jobs
from predictor.clinical import statlog
from predictor.clinical.cases import Cases
from predictor.learning import training as pipeline
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.models import Blob, Dataset, DiagnosticModel, Job, Step, TrainingRun, User
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.models.job import UNFINISHED, Status
from predictor.services import audit, datasets, versions
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid


def runs() -> QuerySet[TrainingRun]:
    return TrainingRun.objects.select_related("job__user", "model", "version").prefetch_related(
        "job__steps", "datasets"
    )


def options_from(stored: Mapping[str, Any]) -> TrainingOptions:
    """From JSON, in which the lists of findings are not tuples."""
    return TrainingOptions(
        **{**stored, **{key: tuple(stored.get(key, ())) for key in ("required", "excluded")}}
    )


def start(
    *,
    user: User,
    chosen: Sequence[Dataset],
    model_name: str,
    options: TrainingOptions,
    submission: UUID | None = None,
) -> TrainingRun:
    """Asking again, with the same `submission` or while the same run is unfinished, gives that run."""
    if not chosen:
        raise Invalid("Choose a dataset.", field="dataset")
    chosen = sorted(set(chosen), key=lambda dataset: dataset.pk)
    model_name = _checked_name(model_name)
    cases = datasets.combined(chosen)
    with _blamed_on("options"):
        options.check(cases.names)
    with _blamed_on("dataset"):
        folds = pipeline.plan(cases, options)
    with transaction.atomic():
        model, _ = DiagnosticModel.objects.select_for_update().get_or_create(name=model_name)
        repeat = Q(submission=submission) if submission else Q(pk=None)
        for run in runs().filter(repeat | Q(job__status__in=UNFINISHED), model=model):
            if options_from(run.options) == options and set(run.datasets.all()) == set(chosen):
                return run
            if submission and run.submission == submission:  # the form was changed and sent again
                submission = None
        versions.columns_with(model, chosen)
        job = jobs.submit(user=user, kind=Job.Kind.TRAINING, steps=folds + 2)
        run = TrainingRun.objects.create(job=job, model=model, options=asdict(options), submission=submission)
        run.datasets.set(chosen)
        audit.record(user, Action.RUN_STARTED, f"{run} of {model}")
    return run


@transaction.atomic
def cancel(*, user: User, run: TrainingRun) -> None:
    if not jobs.end(run.job, Status.CANCELLED):
        raise Conflict("This run has already ended.")
    audit.record(user, Action.RUN_CANCELLED, run)


def work(claim: jobs.Claim) -> jobs.Store:
    step = claim.step
    run = TrainingRun.objects.get(job=step.job)
    chosen = tuple(run.datasets.order_by("pk"))
    cases, options = _cases(chosen), options_from(run.options)
    coronary = chosen[0].outcome.coronary
    with _blamed_on("dataset"):
        if not step.last:
            # Only the search on all the cases is plotted, so a fold's history is not kept.
            on_generation = claim.report if step.number == 0 else lambda done, _: claim.report(done)
            result = pipeline.run_step(cases, options, step.number, on_generation, coronary=coronary)
            return lambda: _keep_result(step, result)
        trained, report, _ = pipeline.finish(
            cases, options, _results(step.job), coronary=coronary, checkpoint=lambda: claim.report(0)
        )
    _cases.cache_clear()

    def store() -> None:
        run.version = versions.add(
            user=step.job.user,
            model=run.model,
            chosen=chosen,
            options=options,
            trained=trained,
            report=report,
        )
        run.save(update_fields=["version"])

    return store


def train_bundled() -> None:
    """Gives a new site its first live version, trained from the bundled patients as the paper did."""
    options = TrainingOptions(search="pso", fitness="cfs")
    trained, report, _ = pipeline.train(statlog.load(), options, coronary=True)
    with transaction.atomic():
        model = DiagnosticModel.objects.create(name=DEFAULT_MODEL)
        chosen = [datasets.add_bundled()]
        version = versions.add(
            user=None, model=model, chosen=chosen, options=options, trained=trained, report=report
        )
        versions.activate(user=None, version=version)


@contextmanager
def _blamed_on(field: str) -> Iterator[None]:
    try:
        yield
    except TrainingError as error:
        raise Invalid(str(error), field=field) from error


@lru_cache(maxsize=1)  # a worker takes one step of the same run after another
def _cases(chosen: tuple[Dataset, ...]) -> Cases:
    return datasets.combined(chosen)


def _keep_result(step: Step, result: bytes) -> None:
    step.result = Blob.objects.create(content=result)
    step.save(update_fields=["result"])


def _results(job: Job) -> list[bytes]:
    kept = [Blob.read(step.result_id) for step in job.steps.filter(last=False)]
    if not all(kept):  # cancelling the run erased them
        raise jobs.Superseded
    return list(filter(None, kept))


def _checked_name(name: str) -> str:
    try:
        return DiagnosticModel._meta.get_field("name").clean(name.lower(), None)
    except ValidationError:
        raise Invalid(
            "A model's name is up to 50 letters, digits, hyphens or underscores.", field="model"
        ) from None
