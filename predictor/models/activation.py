from django.db import models
from django.utils import timezone


class Activation(models.Model):
    """A version going live. It stayed live until its model's next activation."""

    version = models.ForeignKey("Version", models.PROTECT, related_name="activations")
    user = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")  # None at the first start
    at = models.DateTimeField(default=timezone.now)
    reason = models.CharField(max_length=500, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"activation of {self.version}"
