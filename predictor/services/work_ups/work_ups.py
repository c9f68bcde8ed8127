"""Finds, locks, saves and corrects work-ups, and decides who may see them."""

from collections.abc import Iterable
from dataclasses import dataclass
from uuid import UUID

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from predictor.clinical import references
from predictor.models import ConfirmedOutcome, DiagnosticModel, Prediction, Team, User, WorkUp
from predictor.models.names import name_key
from predictor.models.work_up import Unsettled, WorkUpQuerySet, WorkUpStatus
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid, NotFound
from predictor.services.work_ups import progress
from predictor.services.work_ups.conclusions import Conclusion
from predictor.services.work_ups.documents import day_words

ACUTE_DIAGNOSIS = "On {}, the patient's record showed recent unstable angina or an acute infarct."
ANSWERED_DIAGNOSIS = (
    "The patient's record has recent unstable angina or an acute infarct, which the clinician saw when they "
    "assessed the symptoms. Symptoms that are unstable now need emergency assessment today."
)
KNOWN_DISEASE = "The patient's record shows it, and the estimate is not for such patients."
# Disease that another work-up proved would change the answer for these presentations, and for no other.
ASSUMING_NO_DISEASE = ("stable", "no_symptoms")
NEEDS_REASSESSMENT = (
    "Today's rules give a graver or more urgent answer for these findings. Assess them again."
)
RECORD_GAPS = (
    "At the last launch, HeartDSS could not read all of the patient's {}. Check the chart, above all for "
    "known coronary disease."
)
UNSETTLED = {
    Unsettled.BRANCHES: "An earlier release let this work-up branch, so a result may lack findings that were "
    "entered on another branch.",
    Unsettled.REFERENCES: "An earlier release stored more than one reference in this work-up, so it may hold "
    "more than one patient.",
}


@dataclass(frozen=True)
class Notice:
    title: str
    text: str

    def __str__(self) -> str:
        return f"{self.title}. {self.text}"


def visible_to(user: User) -> WorkUpQuerySet:
    return WorkUp.objects.filter(may_see(user))


def may_see(user: User) -> Q:
    """A work-up is seen and changed by its maker, the present members of its team, and the admins."""
    return Q() if user.is_admin else Q(user=user) | Q(team__in=teams_of(user))


def teams_of(user: User) -> list[Team]:
    # Every new patient runs this. The ORM would add about 0.2 ms to a request of 3.3 ms, which its target in
    # tests/benchmarks/service.py cannot spare.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT t.id, t.name FROM predictor_user_teams m JOIN predictor_team t ON t.id = m.team_id "
            "WHERE m.user_id = %s ORDER BY t.name",
            [user.pk],
        )
        return [Team.from_db(connection.alias, ["id", "name"], row) for row in cursor.fetchall()]


def team_for(user: User, name: str = "") -> Team | None:
    """Returns the team that a new work-up of this user's goes to. Only a member of several has to name it."""
    teams = teams_of(user)
    chosen = [team for team in teams if not name or name_key(team.name) == name_key(name)]
    if len(chosen) == 1 or not (teams or name):
        return chosen[0] if chosen else None
    names = ", ".join(team.name for team in teams)
    raise Invalid(f"Name one of your teams: {names}." if teams else "You are in no team.", field="team")


def with_reference(*, user: User, reference: str) -> list[WorkUp]:
    """Finds the real, visible work-ups with exactly this reference, the most recently assessed first."""
    if not (key := references.search_key(reference)):
        return []
    return list(visible_to(user).counted().filter(search_key=key).prefetch_related("version", "confirmed"))


def open_among(candidates: Iterable[WorkUp], model: DiagnosticModel) -> WorkUp | None:
    """Returns the first of these work-ups that uses this model and is not closed, even if it has a result."""
    return next((each for each in candidates if not each.closed and each.version.model_id == model.pk), None)


def proven_among(candidates: Iterable[WorkUp]) -> WorkUp | None:
    """Returns the first of these work-ups in which an angiogram showed obstructive coronary disease."""
    confirmed = (
        each for each in candidates if each.status == WorkUpStatus.CONFIRMED and each.angiogram_conclusion
    )
    return next((each for each in confirmed if each.confirmed.outcome == "present"), None)


def proven_in_another(*, user: User, work_up: WorkUp) -> WorkUp | None:
    """Finds another visible work-up with this reference in which an angiogram showed obstructive disease."""
    if not work_up.search_key:
        return None
    same = WorkUp.objects.filter(search_key=work_up.search_key, status=WorkUpStatus.CONFIRMED).order_by()
    diseased = list(same.filter(confirmed__outcome="present").values_list("pk", flat=True))  # usually none
    return proven_among(visible_to(user).filter(pk__in=diseased).exclude(pk=work_up.pk)) if diseased else None


def locked(*, user: User, key: UUID, even_if_void: bool = False) -> WorkUp:
    """Reads the work-up afresh, and locks it against other changes until the caller's transaction ends."""
    work_up = visible_to(user).select_for_update().filter(pk=key).first()
    if work_up is None:
        raise NotFound("There is no such work-up.")
    if not even_if_void:
        require_not_void(work_up)
    return work_up


def require_not_void(work_up: WorkUp) -> None:
    if work_up.is_void:
        raise Conflict("This work-up is void, so it cannot be changed. Reinstate it first.")


def require_unchanged(work_up: WorkUp, revision: int | None) -> None:
    """Refuses a decision from a form that showed an earlier revision of the work-up."""
    if revision not in (None, work_up.revision):
        raise Conflict("Not saved: this work-up changed while the form was open. Check it and try again.")


def require_one_patient(work_up: WorkUp) -> None:
    if work_up.unsettled == Unsettled.REFERENCES:
        raise Conflict(f"{UNSETTLED[Unsettled.REFERENCES]} Settle or split it first, from its result page.")


def save(work_up: WorkUp) -> None:
    """Stores a changed work-up, with the status and progress that follow from the change."""
    work_up.set_status(confirmed=ConfirmedOutcome.objects.filter(work_up=work_up).exists())
    progress.update(work_up)
    work_up.revision += 1
    work_up.save()


@transaction.atomic
def correct_reference(*, user: User, work_up: WorkUp, reference: str) -> None:
    """Changes the reference of the work-up, and so of all its assessments."""
    work_up = locked(user=user, key=work_up.pk)
    require_one_patient(work_up)
    if work_up.is_example:
        raise Conflict("An example cannot become a real patient. Assess the patient afresh.")
    if references.is_example(references.tidy(reference)):  # which could never be undone
        raise Invalid("That marks an example. To leave this work-up out, void it.", field="reference")
    if references.tidy(reference) != work_up.reference:
        work_up.set_reference(reference)
        save(work_up)
        audit.record(user, Action.REFERENCE_CORRECTED, work_up.pk)


@transaction.atomic
def void(*, user: User, work_up: WorkUp, reason: str) -> None:
    """Takes it out of lists, monitoring and future datasets. Voiding it again keeps the first reason.

    The reason is kept with the work-up, and not in the audit trail, since it may name the patient.
    """
    if not reason.strip():
        raise Invalid("Say why it is void.", field="reason")
    work_up = locked(user=user, key=work_up.pk, even_if_void=True)
    if not work_up.is_void:
        work_up.void_reason = " ".join(reason.split())
        save(work_up)
        audit.record(user, Action.VOIDED, work_up.pk)


@transaction.atomic
def reinstate(*, user: User, work_up: WorkUp) -> None:
    work_up = locked(user=user, key=work_up.pk, even_if_void=True)
    if work_up.is_void:
        work_up.void_reason = ""
        save(work_up)
        audit.record(user, Action.REINSTATED, work_up.pk)


def teams_to_share_with(*, user: User, work_up: WorkUp) -> list[Team]:
    """Its maker may hand it to a team of their own, and an admin to any."""
    if user.is_admin:
        return list(Team.objects.all())
    return teams_of(user) if user.pk == work_up.user_id else []


@transaction.atomic
def share(*, user: User, work_up: WorkUp, team: Team | None) -> None:
    work_up = locked(user=user, key=work_up.pk)
    allowed = teams_to_share_with(user=user, work_up=work_up)
    if not allowed or (team and team not in allowed):
        raise Invalid("Only an admin, or its maker within their own teams, can change that.", field="team")
    if team != work_up.team:
        work_up.team = team
        save(work_up)
        audit.record(user, Action.TEAM_CHANGED, work_up.pk)


def notices(assessment: Prediction) -> list[Notice]:
    """Lists what a reader must know before relying on this assessment, on screen or in print."""
    work_up, found = assessment.work_up, []
    if work_up.is_void:
        found.append(Notice("Void", f"Do not use this result. The reason given: “{work_up.void_reason}”"))
    if assessment.superseded_by:
        when = f"{timezone.localtime(work_up.updated_at):%Y-%m-%d %H:%M %Z}"
        says = Conclusion.of(work_up).headline
        found.append(
            Notice("Superseded", f"The latest assessment is of {when}. The work-up now says: {says}.")
        )
    if work_up.needs_reassessment:
        found.append(Notice("Needs reassessment", NEEDS_REASSESSMENT))
    if work_up.acute_since:
        found.append(Notice("Acute diagnosis", ACUTE_DIAGNOSIS.format(day_words(work_up.acute_since))))
    elif work_up.acute_diagnoses and assessment.advice_code != "emergency":
        found.append(Notice("Acute diagnosis", ANSWERED_DIAGNOSIS))
    if work_up.known_disease:
        found.append(Notice("Known coronary disease", KNOWN_DISEASE))
    if work_up.record_gaps:
        found.append(Notice("Record not fully read", RECORD_GAPS.format(" or ".join(work_up.record_gaps))))
    if work_up.unsettled:
        found.append(Notice("Not settled", UNSETTLED[Unsettled(work_up.unsettled)]))
    if work_up.is_example:
        found.append(Notice("Example", "This made-up patient never counts in monitoring or training."))
    return found
