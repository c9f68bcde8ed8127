"""Defines the table of launched charts. Like the table of sessions, it is left out of backups."""

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import models


class LaunchedChart(models.Model):
    """Stores one patient's chart that a session was launched from. It is erased with that session."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64)
    sealed = models.TextField()  # the PatientChart, encrypted
    launched_at = models.DateTimeField()

    class Meta:
        ordering = ["-launched_at"]
        constraints = [models.UniqueConstraint(fields=["session", "key"], name="one_launch_per_chart")]

    def __str__(self) -> str:
        return f"launched chart {self.pk}"
