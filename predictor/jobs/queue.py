"""Submits jobs, and lets workers claim and finish their steps.

The database holds the queue. A broker message only wakes a worker, which then takes the most urgent step.
So a lost or repeated message does no harm, and an upload never waits behind the folds of a long run.

Claiming a step raises its attempt number, and every later write is conditional on that number. A worker that
was frozen, and whose step went to another, therefore writes nothing.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone
from django.utils.module_loading import import_string

from predictor.errors import ForTheUser
from predictor.jobs.broker import wake_workers
from predictor.models import Blob, Job, Step, User
from predictor.models.job import UNFINISHED, JobStatus

logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
HEARTBEAT_SECONDS = 0.5
AT_ONCE = datetime.fromtimestamp(0, UTC)  # the `not_before` of a step that is due whatever the clock says
LONGEST_BACK_OFF = timedelta(seconds=2 ** (MOST_ATTEMPTS - 1))

# Each is `work(claim) -> store`. It calculates outside any transaction, and may be repeated. `store()` then
# makes its writes, audit rows included: it commits once, with the step's success, and only if still claimed.
WORK = {
    Job.Kind.TRAINING: "predictor.services.lifecycle.training.work",
    Job.Kind.READING: "predictor.services.datasets.uploads.work",
    Job.Kind.BATCH: "predictor.services.assessment.batches.work",
    Job.Kind.EXTERNAL_TEST: "predictor.services.evaluation.external_tests.work",
}
Store = Callable[[], None]

# For the worker process, which acts where a step hangs.
step_beats = Signal()
step_unwanted = Signal()  # with `ended`, an Event that is set once the work has stopped


class Superseded(Exception):
    """The step was cancelled, or given to another worker."""


class Claim:
    """A claim is one worker's attempt at one step."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self._progress: dict[str, object] = {}
        self._lost = False

    def report(self, fraction: float, history: list[dict[str, float]] | None = None) -> None:
        """Notes the progress for the next heartbeat. Raises Superseded once the work is no longer wanted."""
        if self._lost:
            raise Superseded
        self._progress = {"progress": fraction, "history": list(history or ())}

    def write(self, **changes: object) -> bool:
        """Updates the step, or returns False if this attempt no longer holds it."""
        mine = Step.objects.filter(pk=self.step.pk, attempt=self.step.attempt, status=JobStatus.RUNNING)
        return bool(mine.update(**self._progress | changes))

    @contextmanager
    def beating(self) -> Iterator[None]:
        """Writes a heartbeat from another thread for as long as the block lasts."""
        done = threading.Event()

        def beat() -> None:
            while not self._lost and not done.wait(HEARTBEAT_SECONDS):
                step_beats.send(Claim)
                try:
                    self._lost = not self.write(heartbeat_at=timezone.now())
                except Error:
                    connection.close()
            connection.close()
            if self._lost:
                step_unwanted.send(Claim, ended=done)

        step_beats.send(Claim)
        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        try:
            yield
        finally:
            done.set()
            heart.join()  # so that no beat comes after the step


def submit(*, user: User | None, kind: Job.Kind, steps: int = 1, here: bool = False) -> Job:
    """Queues a job, inside the caller's transaction. With `here`, workers leave it to `run_here` at first."""
    job = Job.objects.create(user=user, kind=kind)
    not_before = timezone.now() + settings.STALE_AFTER if here else AT_ONCE
    Step.objects.bulk_create(
        Step(job=job, number=number, last=number == steps - 1, not_before=not_before)
        for number in range(steps)
    )
    if not here:
        transaction.on_commit(lambda: wake_workers(steps))
    return job


def run_here(job: Job, work: Callable[[Claim], Store] | None = None) -> None:
    """Runs a small job in this process. `work` replaces the usual function, to reuse what is in memory."""
    while claim := claim_first(job.steps.filter(status=JobStatus.QUEUED, attempt=0)):
        run_claimed(claim, work)


def run_due() -> None:
    """Runs steps until none is due."""
    while claim := claim_first(due_steps()):
        run_claimed(claim)


def due_steps() -> QuerySet[Step]:
    """Returns the steps that can start. Training comes last, as someone waits at a page for the others."""
    now = timezone.now()
    # A step can seem to be further off than any real delay only because the clock was set back.
    delayed = Q(not_before__gt=now, not_before__lte=now + max(settings.STALE_AFTER, LONGEST_BACK_OFF))
    earlier = Step.objects.filter(job=OuterRef("job"), last=False).exclude(status=JobStatus.SUCCEEDED)
    return (
        Step.objects.filter(~delayed, status=JobStatus.QUEUED)
        .exclude(Q(last=True) & Exists(earlier))
        .alias(can_wait=Q(job__kind=Job.Kind.TRAINING))
        .order_by("can_wait", "job_id", "number")
    )


@transaction.atomic
def end(job: Job, status: JobStatus, error: str = "") -> bool:
    """Ends the job, or returns False if it had ended. Its running steps notice at their next heartbeat."""
    unfinished = Job.objects.filter(pk=job.pk, status__in=UNFINISHED)
    if not unfinished.update(status=status, error=error, finished_at=timezone.now()):
        return False
    job.steps.filter(status__in=UNFINISHED).update(status=JobStatus.CANCELLED)
    Blob.erase(*job.steps.values_list("result_id", flat=True))
    job.refresh_from_db()
    return True


def retry_or_fail(claim: Claim, reason: str) -> None:
    """Requeues the step after a back-off, or fails its job if that was the last attempt."""
    step = claim.step
    with _locked(step.job):
        pause = timedelta(seconds=2 ** (step.attempt - 1))
        requeued = claim.write(status=JobStatus.QUEUED, progress=0, not_before=timezone.now() + pause)
        if requeued and step.attempt >= MOST_ATTEMPTS:
            end(step.job, JobStatus.FAILED, f"A step failed {MOST_ATTEMPTS} times. The last time, {reason}.")


def claim_first(candidates: QuerySet[Step]) -> Claim | None:
    """Claims the first of these steps that no other worker takes first."""
    while step := candidates.select_related("job").first():
        now = timezone.now()
        with _locked(step.job):
            unclaimed = Step.objects.filter(pk=step.pk, status=JobStatus.QUEUED, attempt=step.attempt)
            step.attempt += 1
            if unclaimed.update(
                status=JobStatus.RUNNING, attempt=step.attempt, started_at=now, heartbeat_at=now
            ):
                queued = Job.objects.filter(pk=step.job_id, status=JobStatus.QUEUED)
                queued.update(status=JobStatus.RUNNING, started_at=now)
                return Claim(step)
    return None


def run_claimed(claim: Claim, work: Callable[[Claim], Store] | None = None) -> None:
    """Does the step's work, and stores its result if the claim still holds."""
    step = claim.step
    try:
        with suppress(Superseded), claim.beating():
            store = (work or import_string(WORK[Job.Kind(step.job.kind)]))(claim)
            with _locked(step.job):
                if claim.write(status=JobStatus.SUCCEEDED, progress=1):
                    store()
                    if step.last:
                        end(step.job, JobStatus.SUCCEEDED)
    except ForTheUser as refusal:  # another attempt would only repeat it
        with _locked(step.job):
            if claim.write(status=JobStatus.FAILED):
                end(step.job, JobStatus.FAILED, str(refusal))
    except Exception as error:
        logger.exception("%s crashed", step)
        retry_or_fail(claim, f"it crashed with {type(error).__name__}; the server's log has the details")


@contextmanager
def _locked(job: Job) -> Iterator[None]:
    """Opens a transaction that locks the job's row before any step's, so that two cannot deadlock."""
    with transaction.atomic():
        Job.objects.select_for_update().filter(pk=job.pk).exists()
        yield
