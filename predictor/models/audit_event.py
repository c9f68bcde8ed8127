from django.db import models
from django.utils import timezone


class AuditEvent(models.Model):
    """An audit event records who did what. It holds no findings, references or file names.

    Database triggers refuse any change to it. SQLite drops them when a migration rebuilds the table, so such
    a migration must add them again. A new action needs no migration.
    """

    class Action(models.TextChoices):
        SIGNED_IN = "signed_in", "Signed in"
        SIGN_IN_FAILED = "sign_in_failed", "Failed to sign in"
        SIGNED_OUT = "signed_out", "Signed out"
        TIMED_OUT = "timed_out", "Was signed out when idle"
        LOCKED_OUT = "locked_out", "Was locked out"
        LOCKOUT_LIFTED = "lockout_lifted", "Lifted a lockout"
        ASSESSED = "assessed", "Made an assessment"
        VIEWED = "viewed", "Viewed a work-up"
        LISTED = "listed", "Listed work-ups"
        WORK_UPS_EXPORTED = "work_ups_exported", "Exported work-ups"
        REFERENCE_CORRECTED = "reference_corrected", "Corrected a reference"
        VOIDED = "voided", "Voided a work-up"
        REINSTATED = "reinstated", "Reinstated a work-up"
        PLANNED = "planned", "Recorded a plan"
        CLOSED = "closed", "Closed a work-up"
        REOPENED = "reopened", "Reopened a work-up"
        MERGED = "merged", "Merged two work-ups"
        ERASED = "erased", "Erased a work-up"
        SETTLED = "settled", "Settled a work-up"
        SPLIT = "split", "Split a work-up"
        TEAM_CHANGED = "team_changed", "Changed the team of a work-up"
        OUTCOME_RECORDED = "outcome_recorded", "Recorded an outcome"
        OUTCOME_REMOVED = "outcome_removed", "Removed an outcome"
        BATCH_SCORED = "batch_scored", "Scored a batch"
        BATCH_DOWNLOADED = "batch_downloaded", "Downloaded batch results"
        UPLOADED = "uploaded", "Uploaded a file"
        CONFIRMED = "confirmed", "Confirmed a dataset"
        DISCARDED = "discarded", "Discarded an upload"
        WITHDRAWN = "withdrawn", "Withdrew a dataset"
        HIDDEN_COLUMN_REVIEWED = "hidden_column_reviewed", "Reviewed hidden columns"
        CASES_EXPORTED = "cases_exported", "Exported the cases of a dataset"
        RUN_STARTED = "run_started", "Started a training run"
        RUN_CANCELLED = "run_cancelled", "Cancelled a training run"
        TRAINED = "trained", "Trained a version"
        TESTED = "tested", "Tested a version"
        TEST_TAKEN_DOWN = "test_taken_down", "Took down a test"
        SCORES_EXPORTED = "scores_exported", "Exported the scores of a test"
        REPORT_DOWNLOADED = "report_downloaded", "Downloaded the report of a version"
        RECALIBRATED = "recalibrated", "Recalibrated a version"
        ACTIVATED = "activated", "Made a version live"
        RETIRED = "retired", "Took a model out of service"
        USER_ADDED = "user_added", "Added a user"
        USER_DEACTIVATED = "user_deactivated", "Deactivated a user"
        USER_REACTIVATED = "user_reactivated", "Reactivated a user"
        ROLE_CHANGED = "role_changed", "Changed a role"
        NAME_CHANGED = "name_changed", "Changed a full name"
        PASSWORD_SET = "password_set", "Set a password"
        PASSWORD_CHANGE_FAILED = "password_change_failed", "Failed to change a password"
        TOKEN_ISSUED = "token_issued", "Issued a token"
        TOKEN_REVOKED = "token_revoked", "Revoked a token"
        TEAM_ADDED = "team_added", "Added a team"
        TEAM_RENAMED = "team_renamed", "Renamed a team"
        TEAM_REMOVED = "team_removed", "Removed a team"
        MEMBER_ADDED = "member_added", "Put a user in a team"
        MEMBER_REMOVED = "member_removed", "Took a user out of a team"
        SIGN_ON_CHANGED = "sign_on_changed", "Changed single sign-on"
        IDENTITY_LINKED = "identity_linked", "Linked an outside identity"
        IDENTITY_UNLINKED = "identity_unlinked", "Unlinked an outside identity"
        SYSTEM_REGISTERED = "system_registered", "Registered a record system"
        SYSTEM_CHANGED = "system_changed", "Changed a record system"
        SYSTEM_REMOVED = "system_removed", "Removed a record system"
        SYSTEM_CALLED = "system_called", "Called a record system"
        CALLED_BY_SYSTEM = "called_by_system", "Was called by a record system"
        LAUNCHED = "launched", "Opened HeartDSS from a chart"
        TIED_TO_CHART = "tied_to_chart", "Tied a work-up to a chart"
        SAVED_TO_RECORD = "saved_to_record", "Saved a result to the record"
        CARD_SHOWN = "card_shown", "Showed a card in a record system"
        CARD_FEEDBACK = "card_feedback", "Gave feedback on a card"
        AUDIT_EXPORTED = "audit_exported", "Exported the audit trail"
        BACKED_UP = "backed_up", "Took a backup"
        RESTORED = "restored", "Restored a backup"

    at = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=150, blank=True)  # a user's name; empty for the server itself
    action = models.CharField(max_length=32)
    subject = models.TextField(blank=True)  # a work-up goes by the id of any of its assessments

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["action", "actor", "at"], name="events_of_a_kind"),
            # This one finds the lists that did not record their rows, without reading all those that did.
            models.Index(
                fields=["action", "actor", "at"],
                condition=models.Q(subject=""),
                name="events_without_subject",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.subject}"

    @property
    def action_label(self) -> str:
        return self.Action(self.action).label
