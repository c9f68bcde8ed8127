from django.db import models
from django.utils import timezone

from predictor.models.dataset import Dataset
from predictor.models.described_cases import DescribedCases


class Version(DescribedCases):
    """A trained model. It never changes, except that withdrawing one of its datasets erases `stored`."""

    model = models.ForeignKey("DiagnosticModel", models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    datasets = models.ManyToManyField(Dataset, related_name="versions")
    options = models.JSONField()
    trained_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")  # None if bundled
    created_at = models.DateTimeField(default=timezone.now)
    report = models.JSONField()  # its validation
    stored = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["model", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"{self.model.name} version {self.number}"

    @property
    def identity(self) -> dict[str, str | int]:
        return {"name": self.model.name, "version": self.number}

    @property
    def is_live(self) -> bool:
        return self.model.live_version_id == self.pk

    @property
    def calibrated(self) -> bool:
        return self.options["classifier"] != "paper_knn"

    @property
    def withdrawn(self) -> bool:
        return self.stored_id is None
