"""Serves the pages that correct a whole work-up's reference or team, or void it."""

from http import HTTPStatus
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from predictor.models import Prediction, WorkUp
from predictor.services import audit
from predictor.services.work_ups import merging, predictions, work_ups
from predictor.web.access import SignedIn
from predictor.web.clinic.work_up_forms import OpenWorkUpForm, ReferenceForm, SharingForm, VoidForm
from predictor.web.clinic.work_up_presenter import conflict_rows
from predictor.web.forms import Form, form_page, posted
from predictor.web.refusals import shown_on

PROVEN_ELSEWHERE = (
    "An earlier work-up with this reference proved obstructive coronary disease. If this is the same "
    "patient, change the presentation to known disease."
)


@form_page
def reference(request: SignedIn, key: UUID) -> HttpResponse:
    """Corrects the reference. If the new one has an open work-up, it offers to merge this one into it."""
    user, assessment = request.user, predictions.view(user=request.user, key=key)
    work_up, context = assessment.work_up, dict[str, object]()
    form = ReferenceForm(posted(request), initial={"reference": assessment.reference})
    if form.is_valid():
        same = work_ups.with_reference(user=user, reference=form.cleaned_data["reference"])
        others = [each for each in same if each != work_up and not work_up.is_example]
        found = work_ups.open_among(others, work_up.version.model)
        context["offer"] = offer = found and OpenWorkUpForm(request.POST, found, "Keep them separate")
        with shown_on(form):
            if offer and not offer.is_valid():
                audit.viewed(user, [offer.work_up.pk])
            elif offer and offer.joins:
                agreed = request.POST.get("replace") == _revisions(work_up, offer.work_up)
                try:
                    kept = merging.merge(user=user, work_up=work_up, into=offer.work_up, replace=agreed)
                    return done(request, kept.latest_id, "The findings are added, and the duplicate is void.")
                except merging.MergeConflict as refusal:
                    context["conflicts"] = conflict_rows(offer.work_up, refusal.findings, refusal.results)
                    context["replace"] = _revisions(work_up, offer.work_up)
            else:
                work_ups.correct_reference(user=user, work_up=work_up, **form.cleaned_data)
                if proven := work_ups.proven_among(others):
                    audit.viewed(user, [proven.pk])
                    messages.warning(request, PROVEN_ELSEWHERE)
                return done(request, key, "The reference is corrected.")
    lede = "It changes for the whole work-up, with its results. It is not for another patient."
    return change_page(request, assessment, form, "Correct the reference", lede, **context)


def _revisions(*rows: WorkUp) -> str:
    """Ties the user's agreement to overwrite to the two work-ups as they were shown."""
    return " ".join(f"{each.pk}:{each.revision}" for each in rows)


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
            return done(request, key, f"It is shared with {form.team.name if form.team else 'no team'}.")
    lede = "A work-up is seen and amended by its maker, its team and the admins."
    return change_page(request, assessment, form, "Change the team", lede)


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
    return change_page(request, assessment, form, "Void the work-up", lede, danger=True)


@require_POST
def reinstate(request: SignedIn, key: UUID) -> HttpResponse:
    work_ups.reinstate(user=request.user, work_up=predictions.find(user=request.user, key=key).work_up)
    return done(request, key, "The work-up is reinstated.")


def done(request: SignedIn, key: UUID, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("result", key)


def change_page(
    request: SignedIn, assessment: Prediction, form: Form, title: str, lede: str, **context: object
) -> HttpResponse:
    """Renders the page for one change to a work-up, which names the patient above the form."""
    context |= {"assessment": assessment, "form": form, "title": title, "lede": lede}
    status = HTTPStatus.CONFLICT if context.get("conflicts") else HTTPStatus.OK
    return render(request, "work_ups/correction.html", context, status=status)
