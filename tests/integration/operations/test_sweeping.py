"""The sweeper's and the queue's rules, with the clock moved by hand."""

import os
from datetime import timedelta

import pytest
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.utils import timezone

from predictor import jobs
from predictor.jobs import broker, queue, sweeping
from predictor.learning.options import TrainingOptions
from predictor.models import Batch, Blob, Dataset, Job, Step, Version, Worker
from predictor.operations import housekeeping
from predictor.services.assessment import batches
from predictor.services.datasets import uploads
from predictor.services.lifecycle import training
from predictor.services.versions import serving
from tests import made_up

LONG_AGO = timezone.now() - timedelta(days=30)


@pytest.fixture(autouse=True)
def woken(monkeypatch):
    counts = []
    monkeypatch.setattr(broker, "wake_workers", counts.append)
    return counts


@pytest.fixture
def job(admin):
    chosen = [Dataset.objects.get()]
    return training.start(
        user=admin, chosen=chosen, model_name="coronary", options=TrainingOptions(folds=2)
    ).job


def claim_next():
    Step.objects.update(not_before=LONG_AGO)
    return queue.claim_first(jobs.due_steps())


def test_a_step_that_beats_is_left_alone_and_waiting_ones_wake_a_worker(job, woken):
    claim = claim_next()
    sweeping.sweep()
    assert claim.write(progress=0.5)
    assert woken == [1]


@pytest.mark.parametrize(
    ("clock", "reason"), [("heartbeat_at", "worker stopped"), ("started_at", "240 minutes")]
)
def test_a_stale_or_overdue_step_gets_three_attempts(job, clock, reason):
    for attempt in (1, 2, 3):
        claim = claim_next()
        assert (claim.step.number, claim.step.attempt) == (0, attempt)
        claim.write(**{clock: LONG_AGO})
        sweeping.sweep()
        assert claim.step not in jobs.due_steps()  # it backs off
    job.refresh_from_db()
    assert job.status == "failed"
    assert reason in job.error
    assert claim_next() is None


def test_a_worker_that_finishes_the_last_step_after_losing_it_stores_nothing(job):
    while not (late := claim_next()).step.last:
        queue.run_claimed(late)
    late.write(heartbeat_at=LONG_AGO)
    sweeping.sweep()
    successor = claim_next()
    queue.run_claimed(late)
    assert Version.objects.count() == 1
    queue.run_claimed(successor)
    queue.run_claimed(late)
    assert Version.objects.count() == 2


@pytest.mark.parametrize("step_back", [timedelta(seconds=10), timedelta(hours=1)])
def test_a_queued_run_starts_at_once_after_the_clock_is_set_back(job, monkeypatch, step_back):
    earlier = timezone.now() - step_back
    monkeypatch.setattr(timezone, "now", lambda: earlier)
    assert jobs.due_steps().exists()


def test_a_dead_workers_step_is_repeated_after_the_clock_is_set_back(job, monkeypatch):
    step = claim_next().step
    jobs.worker_seen("ward:1")
    for hours in (1, 2):  # the second step back falls during the pause before the next attempt
        earlier = timezone.now() - timedelta(hours=hours)
        monkeypatch.setattr(timezone, "now", lambda earlier=earlier: earlier)
        sweeping.sweep()
    assert step in jobs.due_steps()
    assert not jobs.live_workers()


def test_a_job_says_when_it_waits_for_lack_of_a_worker(job):
    assert jobs.waiting_for_worker(job)
    jobs.worker_seen("ward:1")
    assert not jobs.waiting_for_worker(job)
    job.created_at = LONG_AGO
    assert jobs.waiting_for_worker(job)  # the worker is idle, so nothing can be waking it
    claim_next()
    assert not jobs.waiting_for_worker(job)
    Worker.objects.update(seen_at=LONG_AGO)
    Step.objects.update(heartbeat_at=LONG_AGO)
    assert jobs.waiting_for_worker(job)


def test_the_chores_erase_what_has_expired_and_nothing_else(admin):
    content, blobs = made_up.as_csv(made_up.hospital(60)), Blob.objects.count()

    def leave(name):
        uploads.upload(user=admin, file=ContentFile(content, f"{name}.csv"))
        batches.submit(user=admin, model=serving.live("coronary"), file=ContentFile(content))
        Session.objects.create(session_key=name, expire_date=timezone.now() + timedelta(hours=1))
        jobs.worker_seen(name)
        (settings.FILE_UPLOAD_TEMP_DIR / name).touch()

    leave("old")
    for table, clock in (
        (Dataset, "created_at"),
        (Job, "created_at"),
        (Session, "expire_date"),
        (Worker, "seen_at"),
    ):
        table.objects.update(**{clock: LONG_AGO})
    os.utime(settings.FILE_UPLOAD_TEMP_DIR / "old", (0, 0))
    leave("new")
    for chore in housekeeping.CHORES:
        chore()
    assert [dataset.name for dataset in Dataset.objects.all()] == ["new", "statlog"]
    assert (Batch.objects.count(), Blob.objects.count()) == (1, blobs + 2)
    assert Session.objects.get().pk == Worker.objects.get().pk == "new"
    assert [file.name for file in settings.FILE_UPLOAD_TEMP_DIR.iterdir()] == ["new"]
