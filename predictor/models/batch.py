import uuid

from django.db import models


class Batch(models.Model):
    """A batch is a file of patients to score. Its upload is erased once scored, and its results expire."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    job = models.OneToOneField("Job", models.PROTECT)
    version = models.ForeignKey("Version", models.PROTECT, related_name="+")
    file_name = models.CharField(max_length=255, blank=True)
    # The dataset whose codebook was chosen, and once it is scored, the one that read it.
    codebook = models.ForeignKey("Dataset", models.SET_NULL, null=True, related_name="+")
    upload = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")
    results = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")  # compressed CSV
    summary = models.JSONField(null=True)  # a `file_scoring.BatchSummary`

    class Meta:
        ordering = ["-job_id"]

    def __str__(self) -> str:
        return f"batch {self.pk}"
