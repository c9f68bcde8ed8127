"""A training run makes a model's next version, by training or by recalibrating."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import lru_cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from predictor import jobs
from predictor.clinical.cases import Cases, Ints
from predictor.clinical.chain import CLINIC_PREVALENCE
from predictor.learning import profiles
from predictor.learning import training as pipeline
from predictor.learning.learner import ALWAYS_KEPT
from predictor.learning.options import TrainingError, TrainingOptions
from predictor.models import Blob, Dataset, DiagnosticModel, Job, Step, TrainingRun, User, Version
from predictor.models.job import UNFINISHED, JobStatus
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Invalid
from predictor.services.evaluation import unseen_patients
from predictor.services.lifecycle import recalibration
from predictor.services.lifecycle.recalibration import Target
from predictor.services.versions import serving, versions
from predictor.services.versions.held_out import HeldOutScores
from predictor.services.versions.versions import NewVersion
from predictor.services.work_ups import confirmed_cases

MOST_SEARCHED_HERE = 20_000  # particles times generations


def runs() -> QuerySet[TrainingRun]:
    return TrainingRun.objects.select_related(
        "job__user", "model", "version", "recalibrated_from"
    ).prefetch_related("job__steps", "datasets")


def options_from(stored: Mapping[str, Any]) -> TrainingOptions:
    """Reads training options from JSON, where the tuples of findings are lists."""
    return TrainingOptions(
        **{**stored, **{key: tuple(stored.get(key, ())) for key in ("required", "excluded")}}
    )


def start(
    *,
    user: User,
    chosen: Sequence[Dataset],
    model_name: str,
    options: TrainingOptions,
    keep_findings: bool = False,
) -> TrainingRun:
    """Starts a training run. If the same run is still unfinished, it returns that one instead."""
    if not chosen:
        raise Invalid("Choose a dataset.", field="dataset")
    chosen = sorted(set(chosen), key=lambda dataset: dataset.pk)
    model_name = _checked_name(model_name)
    cases = datasets.combined(chosen)
    trained = DiagnosticModel.objects.filter(name=model_name, latest_number__gt=0).first()
    current = trained.current_version if trained else None
    kept: list[str] = []
    if keep_findings:
        options, kept = _keeping(current, chosen, options, cases.names)
    with _blamed_on("options"):
        options.check(cases.names)
    with _blamed_on("dataset"):
        folds = pipeline.plan(cases, options, coronary=chosen[0].coronary)
    same_cases = current and set(current.datasets.all()) == set(chosen)
    target = recalibration.target_of(current) if current and same_cases else Target()
    if target.start and options.classifier == "paper_knn":  # it has no chain to start
        target = replace(target, start="", prevalence=CLINIC_PREVALENCE)
    with transaction.atomic():
        model, _ = DiagnosticModel.objects.get_or_create(name=model_name)
        return _submit(
            user, TrainingRun(model=model, options=asdict(options), kept=kept), chosen, target, folds + 2
        )


def recalibrate(*, user: User, version: Version, target: Target) -> TrainingRun:
    """Starts a recalibration. A small one has ended on return, and a large one is left to a worker."""
    recalibration.check(version, target)
    return _recalibrate(user, version, target)


def recalibrate_to_own_patients(*, user: User, version: Version) -> TrainingRun:
    """Makes a dataset of this site's work-ups, and recalibrates to it. A refusal leaves no dataset."""
    with transaction.atomic():
        target = Target(dataset=confirmed_cases.make_dataset(user=user, model=version.model))
        recalibration.check(version, target)
    return _recalibrate(user, version, target)


def _recalibrate(user: User, version: Version, target: Target) -> TrainingRun:
    # A new start is validated afresh, which repeats each fold's search.
    options = options_from(version.options)
    quick_search = options.fitness != "knn" and options.particles * options.generations <= MOST_SEARCHED_HERE
    here = versions.needs_no_worker(version, target.dataset) and (quick_search or not version.takes_chain)
    run = TrainingRun(model=version.model, options=version.options, recalibrated_from=version.original)
    run = _submit(user, run, list(version.datasets.all()), target, 1, here=here)
    if here:
        jobs.run_here(run.job)
    return runs().get(pk=run.pk)


@transaction.atomic
def cancel(*, user: User, run: TrainingRun) -> None:
    if not jobs.end(run.job, JobStatus.CANCELLED):
        raise Conflict("This run has already ended.")
    audit.record(user, Action.RUN_CANCELLED, run)


def work(claim: jobs.Claim) -> jobs.Store:
    step = claim.step
    run = TrainingRun.objects.get(job=step.job)
    chosen, options = tuple(run.datasets.order_by("pk")), options_from(run.options)
    coronary = chosen[0].coronary
    with _blamed_on("dataset"):
        if not step.last:
            # Only the search on all the cases is plotted, so a fold's history is not kept.
            on_generation = claim.report if step.number == 0 else lambda done, _: claim.report(done)
            cases = cached_cases(chosen)[0]
            if run.kept and step.number == 0:
                options = options.keeping(run.kept, among=cases.names)
            result = pipeline.run_step(cases, options, step.number, on_generation, coronary=coronary)
            return lambda: _keep_result(step, result)
        if run.recalibrated_from:
            plain = as_new(run.recalibrated_from)
        else:
            trained = pipeline.finish(
                cached_cases(chosen)[0],
                options,
                _results(step.job),
                coronary=coronary,
                checkpoint=lambda: claim.report(0),
            )
            plain = _described(trained, chosen, options)
        target = Target(run.prevalence, run.calibration_dataset, run.population, run.start)
        new = recalibration.apply(plain, target, claim.report) if target else plain

    def store() -> None:
        user, source = step.job.user, run.recalibrated_from
        if source:
            run.version = versions.add(user=user, model=run.model, new=new, recalibrated_from=source)
        else:
            run.version = versions.add_with_source(user=user, model=run.model, new=new, plain=plain)
        run.save(update_fields=["version"])

    return store


def train_here(chosen: Sequence[Dataset], options: TrainingOptions) -> NewVersion:
    """Does a whole run in this process, for when no worker is running yet."""
    with _blamed_on("dataset"):
        trained = pipeline.train(cached_cases(tuple(chosen))[0], options, coronary=chosen[0].coronary)
    return _described(trained, tuple(chosen), options)


def repeat(version: Version) -> NewVersion:
    """Repeats the run that made a version, but without any finding that has since been hidden."""
    chosen, options = list(version.datasets.order_by("pk")), options_from(version.options)
    hidden = datasets.hidden_columns(chosen)
    required, excluded = (
        tuple(name for name in names if name not in hidden) for names in (options.required, options.excluded)
    )
    return train_here(chosen, replace(options, required=required, excluded=excluded))


@transaction.atomic
def _submit(
    user: User,
    run: TrainingRun,
    chosen: Sequence[Dataset],
    target: Target,
    steps: int,
    *,
    here: bool = False,
) -> TrainingRun:
    model = DiagnosticModel.objects.select_for_update().get(pk=run.model_id)
    run.prevalence, run.calibration_dataset = target.prevalence, target.dataset
    run.population, run.start = target.population, target.start
    for other in runs().filter(job__status__in=UNFINISHED, model=model):
        if _request(other) == _request(run) and set(other.datasets.all()) == set(chosen):
            return other
    versions.check_fit(model, chosen)
    run.job = jobs.submit(user=user, kind=Job.Kind.TRAINING, steps=steps, here=here)
    run.save()
    run.datasets.set(chosen)
    audit.record(user, Action.RUN_STARTED, f"{run} of {model}")
    return run


def _request(run: TrainingRun) -> tuple[object, ...]:
    recalibrating = run.recalibrated_from_id, run.prevalence, run.calibration_dataset_id, run.population
    return options_from(run.options), run.kept, run.start, *recalibrating


def _keeping(
    current: Version | None, chosen: Sequence[Dataset], options: TrainingOptions, names: list[str]
) -> tuple[TrainingOptions, list[str]]:
    """Returns the options and `TrainingRun.kept` for a run that keeps the current findings.

    `names` are the findings of the chosen datasets.
    """
    if current is None:
        raise Invalid("A new model has no current findings to keep.", field="keep_findings")
    if lacking := [finding.label for finding in current.findings if finding.name not in names]:
        raise Invalid(f"These datasets lack: {', '.join(lacking)}.", field="keep_findings")
    kept = {*current.features, *options.required, *(ALWAYS_KEPT if current.coronary else ())}
    kept -= set(options.excluded)
    fixed = options.keeping(kept, among=names)
    searched = current.model.versions.exclude(options__search="none")
    seen = list(datasets.ready().filter(versions__in=searched).distinct())
    if all(unseen_patients.new_rows(seen, dataset)[0].all() for dataset in chosen):
        return fixed, []
    # Findings that were chosen on some of these patients would look too good on them, even if they were
    # noise. So each fold makes its own search, as it does in any other run.
    return replace(options, classifier=fixed.classifier), sorted(kept)


def _described(
    trained: pipeline.Trained, chosen: tuple[Dataset, ...], options: TrainingOptions
) -> NewVersion:
    cases, dataset_ids, rows = cached_cases(chosen)
    cached_cases.cache_clear()
    validated, _, probabilities, bands = trained.held_out
    coronary = chosen[0].coronary
    return NewVersion(
        datasets=chosen,
        options=options,
        stored=trained.model,
        report=trained.report,
        held_out=HeldOutScores(dataset_ids[validated], rows[validated], probabilities, bands),
        backwards=profiles.against_direction(cases.rows(validated)) if coronary else [],
        direction_checked=not coronary or profiles.confirms_direction(cases.rows(validated)),
        population="; ".join(dict.fromkeys(dataset.population for dataset in chosen)),
    )


def as_new(version: Version) -> NewVersion:
    """Copies a stored version's cases and validation, so that another version can be made from them."""
    return NewVersion(
        datasets=list(version.datasets.order_by("pk")),
        options=options_from(version.options),
        stored=serving.load(version).stored,
        report=version.report,
        held_out=HeldOutScores.of(version),
        backwards=version.backwards,
        direction_checked=version.direction_checked,
        population=version.population,
    )


@contextmanager
def _blamed_on(field: str) -> Iterator[None]:
    try:
        yield
    except TrainingError as error:
        raise Invalid(str(error), field=field) from error


@lru_cache(maxsize=1)  # a worker takes one step of the same run after another
def cached_cases(chosen: tuple[Dataset, ...]) -> tuple[Cases, Ints, Ints]:
    return datasets.pooled(chosen)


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
