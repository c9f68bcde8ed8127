from django.db import models

from predictor.models.dataset import Dataset
from predictor.models.job import JobStatus


class TrainingRun(models.Model):
    """A training run makes a version. Its steps search all the cases, validate each fold, and store it.

    A run that only recalibrates has just that last step.
    """

    job = models.OneToOneField("Job", models.PROTECT)
    model = models.ForeignKey("DiagnosticModel", models.PROTECT, related_name="runs")
    datasets = models.ManyToManyField(Dataset, related_name="runs")
    options = models.JSONField()
    # The findings that the version is to have, where its validation must still search for its own.
    kept = models.JSONField(default=list)
    # The recalibration that the new version gets. With `recalibrated_from`, that is all that the run does.
    start = models.CharField(max_length=16, blank=True)
    prevalence = models.FloatField(null=True)
    calibration_dataset = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="+")
    population = models.TextField(blank=True)
    recalibrated_from = models.ForeignKey("Version", models.PROTECT, null=True, related_name="+")
    version = models.OneToOneField("Version", models.PROTECT, null=True, related_name="run")

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"training run {self.pk}"

    @property
    def history(self) -> list[dict[str, float]]:
        """Returns the best and mean fitness of each generation so far, in the search on all the cases."""
        return self.job.steps.all()[0].history

    @property
    def stage(self) -> str:
        if self.job.status != JobStatus.RUNNING:
            return self.job.get_status_display()
        if self.recalibrated_from_id:
            return "Recalibrating"
        search, *folds, _ = self.job.steps.all()
        if search.status != JobStatus.SUCCEEDED:
            return "Choosing findings"
        done = sum(fold.status == JobStatus.SUCCEEDED for fold in folds)
        return f"Validating, fold {done + 1} of {len(folds)}" if done < len(folds) else "Storing the version"
