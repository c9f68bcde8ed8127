"""Serves the patient form, for a new patient or for an amendment to a work-up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from predictor.clinical import references
from predictor.models import Prediction, Team, WorkUp
from predictor.models.work_up import Unsettled
from predictor.services import audit
from predictor.services.assessment.examples import suited_to
from predictor.services.errors import NotFound
from predictor.services.versions.serving import LoadedVersion
from predictor.services.work_ups import amendments, predictions, work_ups
from predictor.services.work_ups.amendments import EditConflict, EditConflicts, Findings
from predictor.web.access import SignedIn
from predictor.web.clinic.live_models import chosen_model, live_models, no_model_page
from predictor.web.clinic.patient_form import PatientForm
from predictor.web.clinic.work_up_forms import OpenWorkUpForm, ProvenDiseaseForm, RecordForm
from predictor.web.clinic.work_up_presenter import conflict_rows
from predictor.web.forms import form_page, posted
from predictor.web.idempotency import idempotent
from predictor.web.refusals import shown_on

TEMPLATE = "clinic/assess.html"


@dataclass(frozen=True)
class NewPatient:
    """Holds a new patient's initial values, which an example or a record system may supply."""

    model: LoadedVersion
    findings: Findings = field(default_factory=dict)
    reference: str = ""  # one that is given is fixed, and offers no open work-up
    team: Team | None = None  # in place of the user's own
    known_disease: bool = False  # by the record system
    on_start: Callable[[WorkUp], object] = lambda work_up: None  # in the transaction that stores it
    template: str = TEMPLATE


@form_page
@idempotent
def new(request: SignedIn) -> HttpResponse:
    if "based_on" in request.POST:  # the form had turned into an amendment of an open work-up
        return _amend(request, _based_on(request))
    live = live_models(request.user)
    if page := no_model_page(request, live):
        return page
    model = chosen_model(request, live)
    examples = suited_to(model)
    name = request.GET.get("example", "")
    start = NewPatient(model)
    if name in examples:
        start = NewPatient(model, examples[name], (references.EXAMPLE_PREFIX + name)[: references.LONGEST])
    return new_patient_page(request, start, live_models=live, examples=examples, is_example=name in examples)


def new_patient_page(request: SignedIn, start: NewPatient, **context: object) -> HttpResponse:
    """Shows the form or, once it is rightly filled in, starts the work-up and goes to its result."""
    user, model = request.user, start.model
    form = PatientForm(model, posted(request), start.findings)
    record = RecordForm(posted(request), start.reference, [] if start.team else work_ups.teams_of(user))
    offer = proven = None
    if form.is_valid() and record.is_valid():
        reference = record.cleaned_data["reference"]
        earlier = work_ups.with_reference(user=user, reference=reference)
        found = not start.reference and work_ups.open_among(earlier, model.version.model)
        offer = OpenWorkUpForm(request.POST, found) if found else None
        proven = _proven_disease(request, start, form, earlier)
        if offer and not offer.is_valid():
            proven = None  # one question at a time
            audit.viewed(user, [offer.work_up.pk])
        elif offer and offer.joins:
            entered = {name: value for name, value in form.findings.items() if value is not None}
            if done := _store_amendment(request, form, offer.work_up, seen={}, changed=entered):
                return done
        elif proven and not proven.is_valid():
            audit.viewed(user, [proven.work_up.pk])
        else:
            known = {"presentation": "known_disease"} if proven and proven.same_patient else {}
            with shown_on(form), transaction.atomic():
                made = predictions.assess(
                    user=user,
                    model=model,
                    findings={**form.findings, **known},
                    reference=reference,
                    team=start.team or record.team,
                    known_disease=start.known_disease,
                )
                start.on_start(made.work_up)
                return redirect("result", made.pk)
    context |= {"record": record, "offer": offer, "proven": proven}
    return _page(request, form, start.template, previous=None, **context)


def _proven_disease(
    request: SignedIn, start: NewPatient, form: PatientForm, earlier: Sequence[WorkUp]
) -> ProvenDiseaseForm | None:
    """Asks about disease that an earlier work-up proved, unless the answer would change nothing."""
    matters = not start.known_disease and form.findings.get("presentation") in work_ups.ASSUMING_NO_DISEASE
    found = matters and work_ups.proven_among(earlier)
    return ProvenDiseaseForm(request.POST, found) if found else None


@form_page
@idempotent
def amend(request: SignedIn, key: UUID) -> HttpResponse:
    if request.method == "POST":
        return _amend(request, _based_on(request) if "based_on" in request.POST else key)
    work_up = predictions.view(user=request.user, key=key).work_up
    work_ups.require_not_void(work_up)
    if work_up.unsettled == Unsettled.REFERENCES:
        return redirect("settle", key)
    form = PatientForm(amendments.live_model(work_up), None, amendments.latest_findings(work_up))
    return _page(request, form, previous=work_up.latest)


def _amend(request: SignedIn, key: UUID) -> HttpResponse:
    """Amends only what the user changed, so a stale form cannot bring back the values that it showed."""
    shown = predictions.view(user=request.user, key=key)
    seen = amendments.findings_shown(shown)
    form = PatientForm(amendments.live_model(shown.work_up), request.POST, seen)
    if form.is_valid():
        changed = {name: value for name, value in form.findings.items() if value != seen.get(name)}
        if done := _store_amendment(request, form, shown.work_up, seen=seen, changed=changed):
            return done
    return _page(request, form, previous=shown)


def _store_amendment(
    request: SignedIn, form: PatientForm, work_up: WorkUp, *, seen: Findings, changed: Findings
) -> HttpResponse | None:
    """Stores the amendment, or puts the reasons why not on the form and returns None."""
    with shown_on(form):
        try:
            made = amendments.amend(
                user=request.user, work_up=work_up, model=form.model, seen=seen, changed=changed
            )
        except EditConflicts as refusal:
            return _conflict_page(request, form.model, refusal.conflicts, changed)
        return redirect("result", made.pk)
    return None


def _conflict_page(
    request: SignedIn, model: LoadedVersion, conflicts: Sequence[EditConflict], changed: Findings
) -> HttpResponse:
    """Shows the form again, holding the latest findings with the user's changes over them."""
    work_up = conflicts[0].entered_in.work_up
    merged = {**amendments.latest_findings(work_up), **changed}
    form = PatientForm(model, None, {name: value for name, value in merged.items() if value is not None})
    response = _page(request, form, previous=work_up.latest, conflicts=conflict_rows(work_up, conflicts))
    response.status_code = EditConflicts.status
    return response


def _based_on(request: SignedIn) -> UUID:
    try:
        return UUID(request.POST["based_on"])
    except ValueError:
        raise NotFound("There is no such assessment.") from None


def _page(
    request: SignedIn,
    form: PatientForm,
    template: str = TEMPLATE,
    *,
    previous: Prediction | None = None,
    **context: object,
) -> HttpResponse:
    context |= {
        "form": form,
        "version": form.model.version,
        "previous": previous,
    }
    return render(request, template, context)
