from django.db import models
from django.utils import timezone


class AuditEvent(models.Model):
    """Who did what. It holds no findings or references, and database triggers refuse any change to it."""

    class Action(models.TextChoices):
        SIGNED_IN = "signed_in", "Signed in"
        SIGN_IN_FAILED = "sign_in_failed", "Failed to sign in"
        SIGNED_OUT = "signed_out", "Signed out"
        ASSESSED = "assessed", "Made an assessment"
        VIEWED = "viewed", "Viewed an assessment"
        LISTED = "listed", "Listed assessments"
        OUTCOME_RECORDED = "outcome_recorded", "Recorded an outcome"
        OUTCOME_REMOVED = "outcome_removed", "Removed an outcome"
        BATCH_SCORED = "batch_scored", "Scored a batch"
        BATCH_DOWNLOADED = "batch_downloaded", "Downloaded batch results"
        UPLOADED = "uploaded", "Uploaded a file"
        CONFIRMED = "confirmed", "Confirmed a dataset"
        DISCARDED = "discarded", "Discarded an upload"
        WITHDRAWN = "withdrawn", "Withdrew a dataset"
        RUN_STARTED = "run_started", "Started a training run"
        RUN_CANCELLED = "run_cancelled", "Cancelled a training run"
        TRAINED = "trained", "Trained a version"
        TESTED = "tested", "Tested a version"
        ACTIVATED = "activated", "Made a version live"
        USER_ADDED = "user_added", "Added a user"
        USER_DEACTIVATED = "user_deactivated", "Deactivated a user"
        USER_REACTIVATED = "user_reactivated", "Reactivated a user"
        PASSWORD_SET = "password_set", "Set a password"
        TOKEN_ISSUED = "token_issued", "Issued a token"
        TOKEN_REVOKED = "token_revoked", "Revoked a token"
        AUDIT_EXPORTED = "audit_exported", "Exported the audit trail"
        BACKED_UP = "backed_up", "Took a backup"
        RESTORED = "restored", "Restored a backup"

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=150, blank=True)  # a user's name; empty for the server itself
    action = models.CharField(max_length=32, choices=Action)
    subject = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"
