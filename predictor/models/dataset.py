from django.db import models
from django.utils import timezone

from predictor.models.described_cases import DescribedCases
from predictor.tables.review.reading import Reading


class Dataset(DescribedCases):
    """A dataset is an upload under review or, once confirmed, cases that only a withdrawal can change."""

    class Status(models.TextChoices):
        READING = "reading"
        NEEDS_REVIEW = "needs_review", "Needs review"
        REFUSED = "refused"
        READY = "ready"
        WITHDRAWN = "withdrawn"

    name = models.CharField(max_length=100)
    source = models.CharField(max_length=255)
    created_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+")  # None if bundled
    created_at = models.DateTimeField(default=timezone.now)

    # The review
    upload = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")
    job = models.OneToOneField("Job", models.PROTECT, null=True)  # the latest reading
    request = models.JSONField(default=dict)  # what that reading was asked to do
    signature = models.CharField(max_length=128, blank=True, db_index=True)
    answers = models.JSONField(default=dict)
    # The earlier export that it matches best, whose codebook filled in its answers.
    answers_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    reading = models.JSONField(null=True)
    errors = models.JSONField(default=list)  # [field, message] pairs: why the latest answers were refused
    form_data = models.JSONField(default=dict)  # the review form as it was last sent

    # What was confirmed
    population = models.CharField(max_length=500, blank=True)
    cases = models.ForeignKey("Blob", models.SET_NULL, null=True, related_name="+")
    untested = models.PositiveIntegerField(default=0)  # patients with no outcome, who are not cases
    codebook = models.JSONField(null=True)  # None where the cases came from no file
    codebook_confirmed = models.BooleanField(
        default=True
    )  # False until an admin has checked what was guessed
    # The findings that clinicians are not shown, as they may identify a patient. None until it is screened.
    hidden = models.JSONField(null=True, default=list)
    hidden_confirmed = models.BooleanField(default=True)  # whether an admin has looked at them
    confirmed_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> Status:
        if self.withdrawn_at:
            return self.Status.WITHDRAWN
        if self.confirmed_at:
            return self.Status.READY
        if self.job and not self.job.finished:
            return self.Status.READING
        return self.Status.NEEDS_REVIEW if self.signature else self.Status.REFUSED

    @property
    def read_as(self) -> Reading | None:
        return Reading.from_json(self.reading) if self.reading else None

    @property
    def bundled(self) -> bool:
        return self.created_by_id is None
