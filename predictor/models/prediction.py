import uuid

from django.db import models
from django.utils import timezone


class Prediction(models.Model):
    """One assessment of one patient. It never changes: an amendment is a new one in the same chain."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    version = models.ForeignKey("Version", models.PROTECT, related_name="predictions", db_index=False)
    user = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    created_at = models.DateTimeField(default=timezone.now)
    reference = models.CharField(max_length=100, blank=True)
    previous = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    chain = models.UUIDField(db_index=True)  # the id of the chain's first assessment
    findings = models.JSONField()  # the recorded ones, whether or not the version used them
    diagnosis = models.TextField()
    probability = models.FloatField()
    # The rest of what was shown. It names neighbours by number only, so that withdrawal erases them here too.
    answer = models.JSONField()

    class Meta:
        ordering = ["-created_at"]
        # Each holds what its pages filter by, so that they need not read the long rows themselves.
        indexes = [
            models.Index(fields=["user", "created_at", "diagnosis", "reference"], name="own_history"),
            models.Index(fields=["created_at", "diagnosis", "reference"], name="whole_history"),
            models.Index(fields=["version", "created_at", "diagnosis"], name="prediction_use"),
        ]

    def __str__(self) -> str:
        return f"assessment {self.pk}"
