from datetime import timedelta

from django.db import models
from django.utils import timezone


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (JobStatus.QUEUED, JobStatus.RUNNING)


class Job(models.Model):
    """A job is background work that is done in steps.

    This row is its state; the broker only wakes a worker.
    """

    class Kind(models.TextChoices):
        TRAINING = "training"
        READING = "reading"
        BATCH = "batch"
        EXTERNAL_TEST = "external_test"

    kind = models.CharField(max_length=16, choices=Kind)
    user = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")  # None: the server itself
    status = models.CharField(max_length=16, choices=JobStatus, default=JobStatus.QUEUED, db_index=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def progress(self) -> float:
        if self.status == JobStatus.SUCCEEDED:
            return 1.0
        steps = self.steps.all()
        return sum(step.progress for step in steps) / len(steps)

    @property
    def time_left(self) -> timedelta | None:
        """Estimates the time left. It is None until there is enough progress to judge by."""
        if self.finished or not self.started_at or (progress := self.progress) < 0.02:
            return None
        return (timezone.now() - self.started_at) * (1 - progress) / progress
