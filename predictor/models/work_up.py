from collections.abc import Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Self, TypedDict

from django.db import models
from django.utils import timezone

from predictor.clinical import references

if TYPE_CHECKING:
    from predictor.clinical.angiograms import StoredConclusion
    from predictor.models.plan import Plan
    from predictor.models.prediction import Prediction


class WorkUpStatus(models.TextChoices):
    OPEN = "open"  # it awaits its outcome
    CONFIRMED = "confirmed"
    EXAMPLE = "example"
    VOID = "void"


class Closed(models.TextChoices):
    """Lists the reasons why a work-up can end. Closing records no outcome."""

    DISCHARGED = "discharged", "Discharged"
    REFERRED = "referred", "Referred on"
    DID_NOT_ATTEND = "did_not_attend", "Did not attend"
    COMPLETED = "completed", "Completed"  # set by the upgrade, where an outcome was already recorded


CLOSING_REASONS = (Closed.DISCHARGED, Closed.REFERRED, Closed.DID_NOT_ATTEND)


class Unsettled(models.TextChoices):
    """Lists the doubts that an upgrade can find in a work-up, and that only a person can resolve."""

    BRANCHES = "branches"  # an assessment was amended more than once
    REFERENCES = "references"  # its assessments name different patients


class AcuteDiagnosis(TypedDict):
    """Dates an acute coronary diagnosis that a chart holds. Both values are in ISO 8601."""

    onset: str
    # When a launch first read it. None if the clinician saw it when choosing the presentation.
    read_at: str | None


COUNTED = (WorkUpStatus.OPEN, WorkUpStatus.CONFIRMED)
# The work-ups that are left out when a model is judged or trained. SQLite uses the partial index below
# only for a query that repeats these terms exactly.
LEFT_OUT = models.Q(status="example") | models.Q(status="void") | models.Q(unsettled__gt="")


class WorkUpQuerySet(models.QuerySet["WorkUp"]):
    def counted(self) -> Self:
        """Keeps the real patients, by leaving out examples and void work-ups."""
        return self.filter(status__in=COUNTED)

    def in_progress(self) -> Self:
        """Keeps the real patients whose work-up is not closed, whether or not it has a result."""
        return self.counted().filter(closed="")


class WorkUp(models.Model):
    """A work-up is one patient's episode, with its reference, team, assessments, results, plan and end."""

    id = models.UUIDField(primary_key=True)  # that of its first assessment
    user = models.ForeignKey("User", models.PROTECT, related_name="+", db_index=False)  # its maker
    team = models.ForeignKey("Team", models.SET_NULL, null=True, related_name="+", db_index=False)
    reference = models.CharField(max_length=references.LONGEST, blank=True)
    search_key = models.TextField(blank=True)  # with several references, a line for each
    status = models.CharField(max_length=16, choices=WorkUpStatus)
    void_reason = models.TextField(blank=True)
    unsettled = models.CharField(max_length=16, choices=Unsettled, blank=True)
    marked_at = models.DateTimeField(null=True)  # when it was found to be unsettled
    # While no one assessment has all its findings, as in an unsettled work-up, the whole set of them.
    gathered_findings = models.JSONField(null=True)
    # The parts of the chart, such as "diagnoses", that the last launch could not read.
    record_gaps = models.JSONField(default=list)
    known_disease = models.BooleanField(default=False)  # by the chart that it came from
    # That chart's acute coronary diagnoses, by their names.
    acute_diagnoses: "models.JSONField[dict[str, AcuteDiagnosis], dict[str, AcuteDiagnosis]]" = (
        models.JSONField(default=dict)
    )
    created_at = models.DateTimeField()
    assessment_count = models.PositiveIntegerField(default=1)
    revision = models.PositiveIntegerField(default=0)  # it rises with each change, so a stale form is noticed
    needs_reassessment = models.BooleanField(default=False)  # newer rules would give a graver answer
    closed = models.CharField(max_length=16, choices=Closed, blank=True)
    closed_at = models.DateTimeField(null=True)
    closed_by = models.ForeignKey("User", models.PROTECT, null=True, related_name="+", db_index=False)

    # A work-up and its assessment refer to each other. With a constraint on both keys, each insert would make
    # SQLite scan both tables for rows that refer to the new one.
    latest = models.ForeignKey(
        "Prediction", models.PROTECT, related_name="+", db_index=False, db_constraint=False
    )
    # Copies from `latest`, so that the worklist and monitoring count without reading its long row.
    updated_at = models.DateTimeField()
    version = models.ForeignKey("Version", models.PROTECT, related_name="work_ups", db_index=False)
    diagnosis = models.TextField()

    # What follows from its results and plans. services/work_ups/progress.py sets these at each change.
    angiogram_conclusion: "models.JSONField[StoredConclusion | None, StoredConclusion | None]" = (
        models.JSONField(null=True)
    )
    urgency = models.CharField(max_length=8, blank=True)  # that of its conclusion; see `progress._urgency`
    plan = models.ForeignKey(
        "Plan", models.SET_NULL, null=True, related_name="+", db_index=False, db_constraint=False
    )
    plan_overtaken = models.BooleanField(default=False)  # its test was done, or the advice has changed
    due = models.DateField(null=True)  # that of the plan, while it is still to be carried out
    # The same module keeps these for the clinic's audit.
    days_to_angiogram = models.PositiveIntegerField(null=True)
    days_to_closing = models.PositiveIntegerField(null=True)
    plans_made = models.PositiveSmallIntegerField(default=0)
    plans_following_advice = models.PositiveSmallIntegerField(default=0)
    ct_found_disease = models.BooleanField(null=True)
    invasive_found_disease = models.BooleanField(null=True)

    objects = WorkUpQuerySet.as_manager()

    class Meta:
        ordering = ["-updated_at"]
        # Every index slows each new patient, so these few hold all that the lists and counts ask for.
        indexes = [
            models.Index(
                fields=[
                    "updated_at",
                    "status",
                    "user",
                    "team",
                    "diagnosis",
                    "assessment_count",
                    "closed",
                    "urgency",
                    "due",
                    "plan_overtaken",
                    "needs_reassessment",
                    "search_key",
                ],
                name="worklist",
            ),
            models.Index(fields=["version", "created_at", "status", "diagnosis"], name="work_ups_in_use"),
            models.Index(
                fields=[
                    "created_at",
                    "status",
                    "team",
                    "days_to_angiogram",
                    "days_to_closing",
                    "plans_made",
                    "plans_following_advice",
                    "ct_found_disease",
                    "invasive_found_disease",
                ],
                name="clinic_audit",
            ),
            # No new work-up has an outcome, so this one costs a new patient nothing.
            models.Index(
                fields=["search_key"], condition=models.Q(status="confirmed"), name="confirmed_references"
            ),
            models.Index(fields=["id"], condition=LEFT_OUT, name="work_ups_left_out"),
            models.Index(
                fields=["updated_at"], condition=models.Q(marked_at__isnull=False), name="to_settle"
            ),
        ]

    def __str__(self) -> str:
        return f"work-up {self.pk}"

    @property
    def is_void(self) -> bool:
        return self.status == WorkUpStatus.VOID

    @property
    def is_example(self) -> bool:
        return references.is_example(self.reference)

    @property
    def is_finished(self) -> bool:
        """Says whether the work-up is closed, with nothing urgent since."""
        return bool(self.closed) and not self.urgency

    @property
    def plan_in_force(self) -> "Plan | None":
        """Returns the latest plan, unless its test has been done or the advice has changed."""
        return None if self.plan_overtaken else self.plan

    @property
    def acute_events(self) -> list[tuple[datetime, date]]:
        """Lists the acute diagnoses that came after the assessment, by when each was read and its onset."""
        return [
            (datetime.fromisoformat(each["read_at"]), date.fromisoformat(each["onset"]))
            for each in self.acute_diagnoses.values()
            if each["read_at"]
        ]

    @property
    def acute_since(self) -> datetime | None:
        """Returns when the last of those was read."""
        return max((read_at for read_at, _ in self.acute_events), default=None)

    def set_reference(self, reference: str) -> None:
        self.reference = references.tidy(reference)
        self.search_key = references.search_key(reference)

    def add_acute_diagnoses(self, onsets: Mapping[str, str], *, seen: bool = False) -> None:
        """Adds the diagnoses that are new. One that the clinician has `seen` raises no emergency."""
        read_at = None if seen else timezone.now().isoformat()
        for name, onset in onsets.items():
            self.acute_diagnoses.setdefault(name, {"onset": onset, "read_at": read_at})

    def set_status(self, *, confirmed: bool) -> None:
        if self.void_reason:
            self.status = WorkUpStatus.VOID
        elif self.is_example:
            self.status = WorkUpStatus.EXAMPLE
        else:
            self.status = WorkUpStatus.CONFIRMED if confirmed else WorkUpStatus.OPEN

    def set_latest(self, assessment: "Prediction") -> None:
        self.latest, self.updated_at = assessment, assessment.created_at
        self.version, self.diagnosis = assessment.version, assessment.diagnosis
        self.needs_reassessment, self.gathered_findings = False, None
