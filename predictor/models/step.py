from django.db import models
from django.utils import timezone

from predictor.models.job import JobStatus


class Step(models.Model):
    """A step is the part of a job that one worker does at a time. After a crash, it is done again."""

    job = models.ForeignKey("Job", models.CASCADE, related_name="steps")
    number = models.PositiveSmallIntegerField()
    last = models.BooleanField()  # it waits for the job's other steps, and finishes the job
    status = models.CharField(max_length=16, choices=JobStatus, default=JobStatus.QUEUED, db_index=True)
    attempt = models.PositiveSmallIntegerField(default=0)
    not_before = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    heartbeat_at = models.DateTimeField(null=True)
    progress = models.FloatField(default=0)
    history = models.JSONField(default=list)  # of a search, by generation
    result = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="one_step_per_number")]

    def __str__(self) -> str:
        return f"step {self.number} of job {self.job_id}"
