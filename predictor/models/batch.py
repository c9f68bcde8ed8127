import uuid

from django.db import models


class Batch(models.Model):
    """A table of patients to score. The upload goes once it is scored, and the results when they expire."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    job = models.OneToOneField("Job", models.PROTECT)
    version = models.ForeignKey("Version", models.PROTECT, related_name="+")
    upload = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")
    results = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")
    summary = models.JSONField(null=True)

    class Meta:
        ordering = ["-job_id"]

    def __str__(self) -> str:
        return f"batch {self.pk}"
