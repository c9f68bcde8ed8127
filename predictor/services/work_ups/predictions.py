"""Assesses a new patient, and looks an assessment up again."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Annotated, TypedDict, cast
from uuid import UUID

from django.db import transaction

from predictor.clinical.cad_rads import GRADES
from predictor.clinical.finding import Value
from predictor.clinical.plans import PLANS
from predictor.models import Prediction, Result, Team, User, WorkUp
from predictor.models.inserts import insert
from predictor.models.result import Method
from predictor.models.version import VersionIdentity
from predictor.models.work_up import Closed, Unsettled, WorkUpStatus
from predictor.services import audit
from predictor.services.assessment import stored_answers
from predictor.services.assessment.answer_types import Answer, Diagnosis, Probability, ResultWarning
from predictor.services.audit import Action
from predictor.services.errors import NotFound
from predictor.services.versions.serving import LoadedVersion
from predictor.services.work_ups import work_ups
from predictor.services.work_ups.conclusions import Conclusion, ConclusionSummary

PROVEN_DISEASE = (
    "An angiogram proved obstructive disease under this reference, in work-up {}. If this is the same "
    "patient, the estimate does not apply: amend `presentation` to `known_disease`."
)


class ResultSummary(TypedDict):
    confirmed_by: Annotated[str | None, {"choices": Method.values}]
    outcome: Annotated[str | None, "Null for a CT that was not diagnostic."]
    cad_rads: Annotated[str | None, {"choices": list(GRADES)}]
    performed_on: date | None
    user: str
    recorded_at: datetime
    ended_by: str | None
    ended_at: Annotated[datetime | None, "When it was replaced or removed."]


class PlanSummary(TypedDict):
    code: Annotated[str, {"choices": list(PLANS)}]
    due: date | None
    note: str
    user: str
    recorded_at: datetime
    overtaken: Annotated[bool, "Its test has been done, or the advice has changed."]


class WorkUpSummary(TypedDict):
    id: Annotated[UUID, "The id of its first assessment."]
    team: str | None
    status: Annotated[str, {"choices": WorkUpStatus.values}]
    void_reason: str | None
    unsettled: Annotated[str | None, {"choices": Unsettled.values}, "An upgrade's doubt, to be settled."]
    known_disease: Annotated[bool, "Its chart shows coronary disease, so do not use it."]
    acute_diagnosis: Annotated[bool, "Its chart has a new acute coronary diagnosis, so show no number."]
    record_gaps: Annotated[list[str], "What the last launch could not read of the chart."]
    needs_reassessment: Annotated[bool, "Newer rules would give a graver answer."]
    conclusion: Annotated[ConclusionSummary, "The angiogram's or outcome's, or else the latest assessment's."]
    results: Annotated[list[ResultSummary], "Oldest first, with those since replaced or removed."]
    plan: PlanSummary | None
    closed: Annotated[str | None, {"choices": Closed.values}]


class AssessmentSummary(TypedDict):
    id: UUID
    model: VersionIdentity
    created_at: datetime
    user: str
    reference: str
    work_up: WorkUpSummary
    previous: Annotated[UUID | None, "The assessment that this one amends."]
    superseded_by: Annotated[UUID | None, "The work-up's latest assessment, unless that is this one."]
    findings: dict[str, Value]
    diagnosis: Diagnosis
    headline: str
    probability: Probability
    outcome: Annotated[str | None, "The confirmed outcome."]
    confirmed_by: Annotated[str | None, {"choices": Method.values}]


class Assessment(AssessmentSummary, Answer):
    pass


def assess(
    *,
    user: User,
    model: LoadedVersion,
    findings: Mapping[str, object],
    reference: str = "",
    team: Team | None = None,
    known_disease: bool = False,
) -> Prediction:
    """Starts a work-up. `findings` are JSON values by name.

    It goes to the user's own team, unless the caller gives a `team` that it has checked their right to.
    `known_disease` is a record system's flag.
    """
    assessment = score(user=user, model=model, findings=findings, known_disease=known_disease)
    work_up = WorkUp(
        id=assessment.pk, user=user, team=team or work_ups.team_for(user), created_at=assessment.created_at
    )
    work_up.known_disease = known_disease
    work_up.set_reference(reference)
    work_up.set_status(confirmed=False)
    with transaction.atomic():
        store(assessment, work_up)
    return assessment


def score(
    *, user: User, model: LoadedVersion, findings: Mapping[str, object], known_disease: bool = False
) -> Prediction:
    """Scores the findings, and returns the assessment without storing it."""
    assessed = stored_answers.compute(model, findings, known_disease=known_disease)
    # `compute` has refused any value that is not a finding's.
    recorded = {name: cast(Value, value) for name, value in findings.items() if value is not None}
    advice = assessed.answer["advice"]
    return Prediction(
        version=model.version,
        user=user,
        findings=recorded,
        diagnosis=assessed.diagnosis,
        probability=assessed.probability,
        advice_code=(advice and advice["code"]) or "",
        answer=assessed.answer,
    )


def store(assessment: Prediction, work_up: WorkUp) -> None:
    """Stores an assessment as the latest of a new or locked work-up. Call it inside a transaction."""
    assessment.work_up = work_up
    work_up.set_latest(assessment)
    if assessment.previous_id:
        work_up.assessment_count += 1
        work_ups.save(work_up)
    else:
        work_up.urgency = Conclusion(assessment).urgency
        insert(work_up)
    insert(assessment)
    audit.record(assessment.user, Action.ASSESSED, assessment.pk)


def find(*, user: User, key: UUID) -> Prediction:
    """Looks an assessment up in order to change its work-up. To show one, use `view`, which is audited."""
    found = Prediction.objects.select_related("work_up__confirmed", "work_up__team", "user").filter(pk=key)
    assessment = found.prefetch_related("version__model").first()
    if assessment is None or not work_ups.visible_to(user).filter(pk=assessment.work_up_id).exists():
        raise NotFound("There is no such assessment.")
    if not assessment.superseded_by:
        assessment.work_up.latest = assessment  # which saves reading it twice
    return assessment


def view(*, user: User, key: UUID) -> Prediction:
    assessment = find(user=user, key=key)
    audit.viewed(user, [assessment.work_up_id])
    return assessment


def summary(assessment: Prediction) -> AssessmentSummary:
    version, work_up = assessment.version, assessment.work_up
    confirmed = None if work_up.status == WorkUpStatus.OPEN else getattr(work_up, "confirmed", None)
    return {
        "id": assessment.id,
        "model": version.identity,
        "created_at": assessment.created_at,
        "user": assessment.user.username,
        "reference": assessment.reference,
        "work_up": {
            "id": work_up.id,
            "team": work_up.team.name if work_up.team else None,
            "status": work_up.status,
            "void_reason": work_up.void_reason or None,
            "unsettled": work_up.unsettled or None,
            "known_disease": work_up.known_disease,
            "acute_diagnosis": bool(work_up.acute_since),
            "record_gaps": work_up.record_gaps,
            "needs_reassessment": work_up.needs_reassessment,
            "conclusion": Conclusion.of(work_up).summary,
            # A work-up that has never been changed has no results, which saves each new patient a query.
            "results": list(map(_result_summary, work_up.results.all())) if work_up.revision else [],
            "plan": _plan_summary(work_up),
            "closed": work_up.closed or None,
        },
        "previous": assessment.previous_id,
        "superseded_by": assessment.superseded_by,
        "findings": assessment.findings,
        "diagnosis": assessment.diagnosis,
        "headline": assessment.headline,
        "probability": assessment.probability,
        "outcome": confirmed.outcome if confirmed else None,
        "confirmed_by": confirmed.method or None if confirmed else None,
    }


def _result_summary(result: Result) -> ResultSummary:
    return {
        "confirmed_by": result.method or None,
        "outcome": result.outcome or None,
        "cad_rads": result.cad_rads or None,
        "performed_on": result.performed_on,
        "user": result.user.username,
        "recorded_at": result.recorded_at,
        "ended_by": result.ended_by.username if result.ended_by else None,
        "ended_at": result.ended_at,
    }


def _plan_summary(work_up: WorkUp) -> PlanSummary | None:
    if not (plan := work_up.plan):
        return None
    return {
        "code": plan.code,
        "due": plan.due,
        "note": plan.note,
        "user": plan.user.username,
        "recorded_at": plan.recorded_at,
        "overtaken": work_up.plan_overtaken,
    }


def document(assessment: Prediction) -> Assessment:
    """Returns the whole answer, as REST gives it. Like its headline, its advice yields to the chart."""
    return {**summary(assessment), **stored_answers.read(assessment), "advice": assessment.advice}


def first_document(*, user: User, assessment: Prediction) -> Assessment:
    """Returns a new patient's answer, with a warning if another work-up of the reference proved disease.

    The warning is not stored, because the assessment's other readers may have no right to that work-up.
    """
    answer = document(assessment)
    matters = answer["decision"] and answer["decision"]["presentation"] in work_ups.ASSUMING_NO_DISEASE
    if matters and (proven := work_ups.proven_in_another(user=user, work_up=assessment.work_up)):
        audit.viewed(user, [proven.pk])
        warning: ResultWarning = {"code": "proven_disease", "message": PROVEN_DISEASE.format(proven.pk)}
        answer["warnings"] = [warning, *answer["warnings"]]
    return answer
