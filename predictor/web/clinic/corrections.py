"""Changes to a whole work-up: its outcome, its reference, its team, and voiding it."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from predictor.models import Prediction
from predictor.services.work_ups import outcomes, predictions, work_ups
from predictor.web.access import SignedIn
from predictor.web.clinic.work_up_forms import OutcomeForm, ReferenceForm, SharingForm, VoidForm
from predictor.web.forms import Form, form_page, posted
from predictor.web.refusals import shown_on


@form_page
def outcome(request: SignedIn, key: UUID) -> HttpResponse:
    assessment = predictions.view(user=request.user, key=key)
    if "remove" in request.POST:
        outcomes.remove(user=request.user, prediction=assessment)
        return _done(request, key, "The outcome is removed.")
    form = OutcomeForm(posted(request), assessment.work_up)
    if form.is_valid():
        with shown_on(form):
            outcomes.record(user=request.user, prediction=assessment, **form.cleaned_data)
            return _done(request, key, "The outcome is recorded.")
    lede = "It holds for every assessment of this patient's work-up."
    return _page(request, assessment, form, "Record the outcome", lede)


@form_page
def reference(request: SignedIn, key: UUID) -> HttpResponse:
    assessment = predictions.view(user=request.user, key=key)
    form = ReferenceForm(posted(request), initial={"reference": assessment.reference})
    if form.is_valid():
        with shown_on(form):
            work_ups.correct_reference(user=request.user, work_up=assessment.work_up, **form.cleaned_data)
            return _done(request, key, "The reference is corrected.")
    lede = "It changes for the whole work-up, with its outcome. It is not for another patient."
    return _page(request, assessment, form, "Correct the reference", lede)


@form_page
def team(request: SignedIn, key: UUID) -> HttpResponse:
    assessment = predictions.view(user=request.user, key=key)
    work_up = assessment.work_up
    form = SharingForm(
        posted(request), work_up, work_ups.teams_to_share_with(user=request.user, work_up=work_up)
    )
    if form.is_valid():
        with shown_on(form):
            work_ups.share(user=request.user, work_up=work_up, team=form.team)
            return _done(request, key, f"It is shared with {form.team.name if form.team else 'no team'}.")
    lede = "A work-up is seen and amended by its maker, its team and the admins."
    return _page(request, assessment, form, "Change the team", lede)


@form_page
def void(request: SignedIn, key: UUID) -> HttpResponse:
    assessment, form = predictions.view(user=request.user, key=key), VoidForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            work_ups.void(user=request.user, work_up=assessment.work_up, **form.cleaned_data)
            return redirect("result", key)
    lede = (
        "All its assessments leave the worklist, monitoring and future training. "
        "They stay in the audit trail, and can be reinstated."
    )
    return _page(request, assessment, form, "Void the work-up", lede, danger=True)


@require_POST
def reinstate(request: SignedIn, key: UUID) -> HttpResponse:
    work_ups.reinstate(user=request.user, work_up=predictions.find(user=request.user, key=key).work_up)
    return _done(request, key, "The work-up is reinstated.")


def _done(request: SignedIn, key: UUID, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("result", key)


def _page(
    request: SignedIn, assessment: Prediction, form: Form, title: str, lede: str, *, danger: bool = False
) -> HttpResponse:
    context = {"assessment": assessment, "form": form, "title": title, "lede": lede, "danger": danger}
    return render(request, "work_ups/correction.html", context)
