from django.db import models
from django.utils import timezone


class ConfirmedOutcome(models.Model):
    """What a chain of assessments turned out to be."""

    chain = models.UUIDField(primary_key=True)
    # The chain's last assessment before the outcome was known; later ones may have had hindsight.
    prediction = models.OneToOneField("Prediction", models.PROTECT, related_name="+")
    outcome = models.TextField()
    user = models.ForeignKey("User", models.PROTECT, related_name="+")
    recorded_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"outcome of assessment {self.chain}"
