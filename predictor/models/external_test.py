from django.db import models

from predictor.learning.validation import verdicts
from predictor.learning.validation.report import Evaluation
from predictor.models.reasons import LONGEST_REASON


class ExternalTest(models.Model):
    """An external test holds a version's figures on a dataset that it was not trained from."""

    job = models.OneToOneField("Job", models.PROTECT)
    version = models.ForeignKey("Version", models.PROTECT, related_name="external_tests")
    dataset = models.ForeignKey("Dataset", models.PROTECT, related_name="+")
    trained_on = models.PositiveIntegerField(default=0)  # patients left out because the version knew them
    unscorable = models.PositiveIntegerField(default=0)  # patients left out for having none of its findings
    # False if the version may have been trained on more of the patients than were recognised.
    overlap_known = models.BooleanField(default=False)
    # None until the test has succeeded.
    report: "models.JSONField[Evaluation | None, Evaluation | None]" = models.JSONField(null=True)
    # What each patient was given. None if that was never kept, and once the dataset is withdrawn.
    scores = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")

    taken_down_at = models.DateTimeField(null=True)
    taken_down_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")
    take_down_reason = models.CharField(max_length=LONGEST_REASON, blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.version} on {self.dataset}"

    @property
    def inconclusive(self) -> list[str]:
        """Returns any reasons why the test's figures are no measure of the version."""
        return verdicts.why_inconclusive(self.report, chained=self.version.chained) if self.report else []

    @property
    def failures(self) -> list[str]:
        """Returns each way in which the version clearly failed the test."""
        if not self.report or verdicts.lacked_findings(self.report, chained=self.version.chained):
            return []
        return verdicts.failures(self.report, self.version.report["metrics"]["auc"])
