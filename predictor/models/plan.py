from django.db import models
from django.utils import timezone

LONGEST_NOTE = 300  # characters; the letter must fit on one page


class Plan(models.Model):
    """A plan is what a clinician decided to do next. A change is a new row, and the last row is in force."""

    work_up = models.ForeignKey("WorkUp", models.CASCADE, related_name="plans")
    code = models.CharField(max_length=32)  # a key of `clinical.plans.PLANS`
    due = models.DateField(null=True)
    note = models.TextField(blank=True)
    user = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)
    recorded_at = models.DateTimeField(default=timezone.now)

    # How the work-up stood when the plan was made. It tells when the plan has been overtaken.
    advice_code = models.CharField(max_length=32, blank=True)
    tests_done: "models.JSONField[list[str], list[str]]" = models.JSONField(default=list)
    follows_advice = models.BooleanField(null=True)  # None where there was no advice

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"plan {self.pk} of work-up {self.work_up_id}"
