from typing import Self

from django.db import models
from django.utils import timezone

from predictor.models.prediction import Prediction
from predictor.models.result import Method
from predictor.models.work_up import LEFT_OUT, WorkUp


class ConfirmedOutcomeQuerySet(models.QuerySet["ConfirmedOutcome"]):
    def counted(self) -> Self:
        """Keeps the outcomes of real, stable and settled patients, which may judge and train a model."""
        # Naming the few that are left out is quicker than a join to the many that are not.
        return self.filter(stable=True).exclude(work_up__in=WorkUp.objects.filter(LEFT_OUT))


class ConfirmedOutcome(models.Model):
    """Says what a work-up's patient turned out to have, by the result that decides it."""

    work_up = models.OneToOneField(WorkUp, models.PROTECT, primary_key=True, related_name="confirmed")
    outcome = models.TextField()
    method = models.CharField(max_length=16, choices=Method, blank=True)
    user = models.ForeignKey("User", models.PROTECT, related_name="+")
    recorded_at = models.DateTimeField(default=timezone.now)

    # The work-up's last assessment before the outcome was known; later ones may have had hindsight.
    prediction = models.OneToOneField(Prediction, models.PROTECT, related_name="+")
    # Copies from it, so that monitoring need not read its long row.
    version = models.ForeignKey("Version", models.PROTECT, related_name="+", db_index=False)
    diagnosis = models.TextField()
    probability = models.FloatField()
    stable = models.BooleanField(default=True)  # whether the estimate applied to that presentation
    assessed_at = models.DateTimeField()  # when the work-up began

    objects = ConfirmedOutcomeQuerySet.as_manager()

    class Meta:
        # It holds all that monitoring reads of each month's outcomes.
        indexes = [
            models.Index(
                fields=["version", "assessed_at", "work_up", "outcome", "diagnosis", "probability", "stable"],
                name="outcomes_in_use",
            )
        ]

    def __str__(self) -> str:
        return f"outcome of work-up {self.pk}"

    def set_prediction(self, assessment: Prediction) -> None:
        self.prediction, self.version_id = assessment, assessment.version_id
        self.diagnosis, self.probability = assessment.diagnosis, assessment.probability
        decision = assessment.answer["decision"]
        self.stable = not decision or decision["presentation"] == "stable"
        self.assessed_at = self.work_up.created_at
