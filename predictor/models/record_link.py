from django.db import models

FINAL, IN_ERROR = "final", "entered-in-error"  # FHIR's statuses
RISK_ASSESSMENT, DOCUMENT_REFERENCE = "RiskAssessment", "DocumentReference"


class RecordLink(models.Model):
    """Ties a work-up to a patient's chart, which is a record system and its id for that patient."""

    work_up = models.OneToOneField("WorkUp", models.PROTECT, primary_key=True, related_name="+")
    system = models.ForeignKey("RecordSystem", models.CASCADE, related_name="links", db_index=False)
    patient_id = models.CharField(max_length=255)
    search_key = models.TextField()  # the work-up's, when it was tied to the chart

    class Meta:
        indexes = [models.Index(fields=["system", "patient_id"], name="work_ups_of_a_chart")]

    def __str__(self) -> str:
        return f"link of work-up {self.pk}"

    @property
    def holds(self) -> bool:
        """Tells whether the link still holds. A corrected reference breaks it, as the patient may differ."""
        return self.search_key == self.work_up.search_key


class RecordEntry(models.Model):
    """Stores what the chart holds of one assessment, and how the last attempt to write it went."""

    assessment = models.OneToOneField("Prediction", models.PROTECT, primary_key=True, related_name="+")
    link = models.ForeignKey(RecordLink, models.CASCADE, related_name="entries")
    resource_type = models.CharField(max_length=20, default=RISK_ASSESSMENT)
    resource_id = models.CharField(max_length=255, blank=True)
    status = models.CharField(max_length=20, blank=True)  # final or entered-in-error; empty until it is saved
    digest = models.CharField(max_length=64, blank=True)  # of the letter as it was saved
    times_saved = models.PositiveIntegerField(default=0)
    saved_at = models.DateTimeField(null=True)
    # Set from just before a write until a clear answer comes, with what that write holds.
    in_doubt = models.BooleanField(default=False)
    sent_status = models.CharField(max_length=20, blank=True)
    sent_digest = models.CharField(max_length=64, blank=True)
    claimed_at = models.DateTimeField(null=True)  # while a request is writing it
    failure = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"entry of assessment {self.pk}"
