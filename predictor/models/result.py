from datetime import date
from typing import Self

from django.db import models
from django.utils import timezone


class Method(models.TextChoices):
    CT = "ct", "CT coronary angiography"
    INVASIVE = "invasive", "Invasive angiography"


class ResultQuerySet(models.QuerySet["Result"]):
    def standing(self) -> Self:
        """Keeps the results that have been neither replaced nor removed."""
        return self.filter(ended_at__isnull=True)

    def in_force(self) -> list["Result"]:
        """Returns the standing results of one work-up, ending with the one that decides its outcome."""
        order = [Method.CT, "", Method.INVASIVE]
        results = sorted(self.standing(), key=lambda each: (bool(each.outcome), order.index(each.method)))
        # Disease develops, so an angiogram that found none cannot overrule a later one that found it.
        if [each.outcome for each in results] == ["present", "absent"]:
            found, not_found = (each.performed_on for each in results)
            if found and not_found and found > not_found:
                results.reverse()
        return results


class Result(models.Model):
    """A result records what a work-up's patient was found to have. For coronary disease it is an angiogram.

    A correction is a new row. The row that it replaces is ended, and stays in the work-up's history.
    """

    work_up = models.ForeignKey("WorkUp", models.CASCADE, related_name="results")
    method = models.CharField(max_length=16, choices=Method, blank=True)  # empty if it was not stated
    outcome = models.TextField(blank=True)  # empty for a CT that was not diagnostic
    cad_rads = models.CharField(max_length=2, blank=True)
    performed_on = models.DateField(null=True)
    user = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    recorded_at = models.DateTimeField(default=timezone.now)
    ended_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+", db_index=False)
    ended_at = models.DateTimeField(null=True)

    objects = ResultQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["work_up", "method"],
                condition=models.Q(ended_at__isnull=True),
                name="one_standing_result_per_method",
            )
        ]

    def __str__(self) -> str:
        return f"result {self.pk} of work-up {self.work_up_id}"

    @property
    def day(self) -> date:
        """Returns the day of the test or, where that was not given, the day on which it was recorded."""
        return self.performed_on or timezone.localdate(self.recorded_at)
