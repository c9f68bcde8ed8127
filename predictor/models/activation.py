from django.db import models
from django.utils import timezone

from predictor.models.reasons import LONGEST_REASON


class Activation(models.Model):
    """An activation records a version going live. It lasts until a retirement or the next activation."""

    version = models.ForeignKey("Version", models.PROTECT, related_name="activations")
    # Either user is None where HeartDSS acted by itself, at the first start or in an upgrade.
    user = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField(default=timezone.now)
    reason = models.CharField(max_length=LONGEST_REASON, blank=True)
    # The concerns that stood against the version at that moment, and that the reason overrode.
    overridden: "models.JSONField[list[str], list[str]]" = models.JSONField(default=list)
    retired_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    retired_at = models.DateTimeField(null=True)
    retirement_reason = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"activation of {self.version}"
