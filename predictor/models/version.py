import math
from typing import NotRequired, TypedDict, cast

from django.db import models
from django.utils import timezone

from predictor.learning.validation.report import Validation
from predictor.models.dataset import Dataset
from predictor.models.described_cases import DescribedCases

# Log-odds that differ by this much move an estimate by about one point in 100 at most.
SAME_CALIBRATION = 0.05


class VersionIdentity(TypedDict):
    """A model's name, and the number of one of its versions."""

    name: str
    version: int


class LogOddsLine(TypedDict):
    intercept: float
    slope: float
    # Only in a chain that was fitted to patients, where `slope` is the weight of its start.
    cases_weight: NotRequired[float]
    published_weight: NotRequired[float]


class Version(DescribedCases):
    """A version is a trained model. It never changes, except that a withdrawal erases its cases."""

    model = models.ForeignKey("DiagnosticModel", models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    datasets = models.ManyToManyField(Dataset, related_name="versions")
    options = models.JSONField()
    trained_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")  # None if bundled
    created_at = models.DateTimeField(default=timezone.now)
    report: "models.JSONField[Validation, Validation]" = models.JSONField()
    stored = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")
    # The probabilities that validation gave each patient. None if they were never kept.
    held_out = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")
    population = models.TextField(blank=True)  # the patients that its estimates hold for
    # Whether it has a coronary vote that could fall as a finding worsened. If so, it scores nobody any more.
    obsolete = models.BooleanField(default=False)
    # The known findings whose worse values went with less disease.
    backwards: "models.JSONField[list[str], list[str]]" = models.JSONField(default=list)
    # False if no known finding showed which way round its coronary outcome is.
    direction_checked = models.BooleanField(default=True)
    # Versions with the same cases, findings and kind of vote have the same one, and share their evidence.
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)
    comparisons = models.JSONField(default=dict)  # with each version that was live, by its number

    # Where a coronary estimate's chain starts. It is empty for a version that has only its cases' vote.
    start = models.CharField(max_length=16, blank=True)
    # The version of an earlier release that an upgrade made this one to replace.
    replaces = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    # A version may be recalibrated. If it is `shifted`, `report` is still at the level of its own cases.
    # With the outcomes of a dataset, `report` is cross-validated on that dataset.
    prevalence = models.FloatField(null=True)
    calibration_dataset = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="+")
    calibration: "models.JSONField[LogOddsLine | None, LogOddsLine | None]" = models.JSONField(null=True)
    recalibrated_from = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["model", "number"], name="one_version_per_number")]

    def __str__(self) -> str:
        return f"{self.model.name} version {self.number}"

    @property
    def identity(self) -> VersionIdentity:
        return {"name": self.model.name, "version": self.number}

    @property
    def is_live(self) -> bool:
        return self.model.live_version_id == self.pk

    @property
    def calibrated(self) -> bool:
        return self.options["classifier"] != "paper_knn"

    @property
    def chained(self) -> bool:
        """Says whether its estimate is the chain of steps, and not its cases' vote alone."""
        return bool(self.start)

    @property
    def monotone(self) -> bool:
        """Says whether all its cases vote, in such a way that a worse finding never lowers the estimate."""
        return self.takes_chain and not self.obsolete

    @property
    def takes_chain(self) -> bool:
        """Says whether its vote can be a step of the chain, so that a recalibration of it has one."""
        return self.coronary and self.calibrated

    @property
    def shifted(self) -> bool:
        """Says whether it was recalibrated with no outcomes, to a stated prevalence or the guideline."""
        return bool(self.prevalence) or (self.start == "guideline" and not self.calibration)

    @property
    def stated_per_cent(self) -> str:
        """Returns its stated prevalence as it is printed, such as "0.5%", or "" if none was stated."""
        return f"{self.prevalence * 100:.3g}%" if self.prevalence else ""

    def calibrated_like(self, other: "Version") -> bool:
        """Says whether the two have the same start and calibration, but for the luck of a seed."""
        ours, theirs = (cast(dict[str, float], each.calibration or {}) for each in (self, other))
        return (self.start, ours.keys()) == (other.start, theirs.keys()) and all(
            math.isclose(ours[name], theirs[name], abs_tol=SAME_CALIBRATION) for name in ours
        )

    @property
    def original(self) -> "Version":
        """Returns the trained version that this one is, or is a recalibration of."""
        return self.recalibrated_from or self

    @property
    def barred(self) -> str:
        """Returns the reason why it can never go live, or "" if it can."""
        if self.withdrawn:
            return f"{self} holds cases that were withdrawn, so it can never go live again."
        if self.obsolete:
            return (
                f"{self} was trained by an earlier release, and its estimate could fall as a finding got "
                "worse. It can never go live again, but the same cases can be retrained."
            )
        return ""

    @property
    def seen_datasets(self) -> list[Dataset]:
        """Returns the datasets that it learned anything from, and so cannot be tested on."""
        return [*self.datasets.order_by("pk"), *filter(None, [self.calibration_dataset])]

    @property
    def withdrawn(self) -> bool:
        return self.stored_id is None
