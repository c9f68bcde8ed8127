from django.db import models


class RecordLink(models.Model):
    """Whose chart a work-up was started from. A patient is a record system and its id for them."""

    work_up = models.OneToOneField("WorkUp", models.PROTECT, primary_key=True, related_name="+")
    system = models.ForeignKey("RecordSystem", models.CASCADE, related_name="links", db_index=False)
    patient_id = models.CharField(max_length=255)
    search_key = models.TextField()  # the work-up's, when it was started

    class Meta:
        indexes = [models.Index(fields=["system", "patient_id"], name="work_ups_of_a_chart")]

    def __str__(self) -> str:
        return f"link of work-up {self.pk}"

    @property
    def holds(self) -> bool:
        """Once its reference has been corrected, the work-up may be another patient's."""
        return self.search_key == self.work_up.search_key


class RecordEntry(models.Model):
    """What the record holds of one assessment, and how the last attempt to write it went."""

    assessment = models.OneToOneField("Prediction", models.PROTECT, primary_key=True, related_name="+")
    link = models.ForeignKey(RecordLink, models.CASCADE, related_name="entries")
    resource_id = models.CharField(max_length=255, blank=True)
    status = models.CharField(max_length=20, blank=True)  # the RiskAssessment's; empty until it is there
    saved_at = models.DateTimeField(null=True)
    in_doubt = models.BooleanField(default=False)  # it was sent, and no clear answer came
    claimed_at = models.DateTimeField(null=True)  # while a request is writing it
    failure = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"entry of assessment {self.pk}"
