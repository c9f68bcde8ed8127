from django.db import models

DEFAULT_MODEL = "coronary"


class DiagnosticModel(models.Model):
    """A named line of versions for one outcome. One column names the live one, so two can never be."""

    name = models.SlugField(unique=True)
    live_version = models.OneToOneField("Version", models.PROTECT, null=True, related_name="+")
    latest_number = models.PositiveIntegerField(default=0)
    # Every column that a version was trained from, so that retraining never breaks a client.
    columns = models.JSONField(default=list)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
