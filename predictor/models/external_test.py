from django.db import models


class ExternalTest(models.Model):
    """A version's figures on a dataset that it was not trained from."""

    job = models.OneToOneField("Job", models.PROTECT)
    version = models.ForeignKey("Version", models.PROTECT, related_name="external_tests")
    dataset = models.ForeignKey("Dataset", models.PROTECT, related_name="+")
    trained_on = models.PositiveIntegerField(default=0)  # patients left out because the version knew them
    unscorable = models.PositiveIntegerField(default=0)  # patients left out for having none of its findings
    report = models.JSONField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.version} on {self.dataset}"
