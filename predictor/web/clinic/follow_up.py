"""Serves the pages that record a work-up's result or plan, and that close it."""

from uuid import UUID

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from predictor.models import Prediction, Result
from predictor.models.result import Method
from predictor.services.work_ups import plans, predictions, results, work_ups
from predictor.services.work_ups.results import ResultConflict
from predictor.web.access import SignedIn
from predictor.web.clinic.corrections import change_page, done
from predictor.web.clinic.follow_up_forms import ClosingForm, PlanForm, RemovalForm, ResultForm
from predictor.web.clinic.work_up_presenter import conflict_rows
from predictor.web.forms import form_page, posted
from predictor.web.refusals import shown_on

RESULT_TITLES = {Method.CT: "Record the CT angiogram", Method.INVASIVE: "Record the invasive angiogram"}


@form_page
def record_result(request: SignedIn, key: UUID) -> HttpResponse:
    assessment = _to_change(request, key)
    work_up, conflicts = assessment.work_up, []
    method = ""
    if work_up.version.outcome.angiograms:
        method = Method.INVASIVE if request.GET.get("method") == Method.INVASIVE else Method.CT
    form = ResultForm(posted(request), work_up, method)
    if form.is_valid():
        with shown_on(form):
            try:
                results.record(user=request.user, work_up=work_up, seen=form.seen, **form.answers)
                return done(request, work_up.latest_id, "The result is recorded.")
            except ResultConflict as refusal:
                conflicts = conflict_rows(work_up, replaced=[(refusal.standing, form.in_words)])
                form.show(refusal.standing)
    lede = "It holds for the whole work-up. A correction keeps what it replaces in the history."
    title = RESULT_TITLES[Method(method)] if method else "Record the outcome"
    return change_page(request, assessment, form, title, lede, conflicts=conflicts)


@form_page
def remove_result(request: SignedIn, key: UUID) -> HttpResponse:
    assessment, method = _to_change(request, key), request.GET.get("method", "")
    work_up, conflicts = assessment.work_up, []
    standing: Result | None = next(
        (each for each in work_up.results.in_force() if each.method == method), None
    )
    if not standing:
        return done(request, work_up.latest_id, "That result is no longer in this work-up.")
    form = RemovalForm(posted(request), [standing])
    if form.is_valid():
        try:
            results.remove(user=request.user, work_up=work_up, confirmed_by=method, seen=form.seen)
            return done(request, work_up.latest_id, "The result is removed.")
        except ResultConflict as refusal:
            conflicts = conflict_rows(work_up, replaced=[(refusal.standing, "Remove it")])
            form.show(refusal.standing)
    lede = f"{results.in_words(standing)}, recorded by {standing.user.username}. It will stay in the history."
    return change_page(request, assessment, form, "Remove the result", lede, conflicts=conflicts, danger=True)


@form_page
def plan(request: SignedIn, key: UUID) -> HttpResponse:
    assessment = _to_change(request, key)
    form = PlanForm(posted(request), assessment.work_up)
    if form.is_valid():
        with shown_on(form):
            plans.record(user=request.user, work_up=assessment.work_up, **form.cleaned_data)
            return done(request, assessment.work_up.latest_id, "The plan is recorded.")
    lede = "Record what you decided, which need not be the advice."
    return change_page(request, assessment, form, "Record the plan", lede, show_conclusion=True)


@form_page
def close(request: SignedIn, key: UUID) -> HttpResponse:
    assessment = _to_change(request, key)
    form = ClosingForm(posted(request), assessment.work_up)
    if form.is_valid():
        with shown_on(form):
            plans.close(user=request.user, work_up=assessment.work_up, **form.cleaned_data)
            return done(request, assessment.work_up.latest_id, "The work-up is closed.")
    lede = "Closing records no outcome. A result can still be added, and the work-up can be reopened."
    return change_page(request, assessment, form, "Close the work-up", lede, show_conclusion=True)


@require_POST
def reopen(request: SignedIn, key: UUID) -> HttpResponse:
    work_up = predictions.find(user=request.user, key=key).work_up
    plans.reopen(user=request.user, work_up=work_up)
    return done(request, work_up.latest_id, "The work-up is reopened.")


def _to_change(request: SignedIn, key: UUID) -> Prediction:
    assessment = predictions.view(user=request.user, key=key)
    work_ups.require_not_void(assessment.work_up)
    work_ups.require_one_patient(assessment.work_up)
    return assessment
