"""From the chart, by way of the authorisation server, to the patient's work-up or a filled-in form."""

from functools import partial

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.views.decorators.http import require_GET

from predictor.ehr import oauth
from predictor.ehr.smart import framing, patient_charts
from predictor.ehr.smart.authorisation import Authorisation, is_clinician
from predictor.ehr.smart.prefill import Prefill
from predictor.models import RecordSystem
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.services import audit
from predictor.services.accounts import identities, record_systems
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Forbidden, Invalid, NotFound, Unavailable
from predictor.services.versions import serving
from predictor.services.work_ups import record_links
from predictor.web.access import SignedIn, keep_session
from predictor.web.clinic.assessing import NewPatient, new_patient_page
from predictor.web.forms import form_page
from predictor.web.idempotency import idempotent
from predictor.web.signing_in import begin_session

CALLBACK = "smart:callback"


@login_not_required
@require_GET
def launch(request: HttpRequest) -> HttpResponse:
    base, handle = request.GET.get("iss", ""), request.GET.get("launch", "")
    if not base or not handle or not base.isprintable():
        raise Invalid("Open HeartDSS from a patient's chart in the record system.")
    system = _registered(base.rstrip("/"))
    framing.allow(request, system)
    authorisation = Authorisation(system)
    address = oauth.begin(
        request,
        authorisation.server,
        callback=CALLBACK,
        scope=authorisation.scope,
        context={"fhir_base": system.fhir_base},
        aud=base,
        launch=handle,
    )
    return HttpResponseRedirect(address)


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    from predictor.ehr.smart import reading  # pydantic costs memory that most sites never need

    person = None
    try:
        pending = oauth.resume(request)
        system = _registered(pending["context"]["fhir_base"])
        authorisation = Authorisation(system)
        tokens = oauth.redeem(request, authorisation.server, authorisation.client, pending)
        claims = oauth.id_claims(tokens, authorisation.server, authorisation.client, pending)
        person = oauth.person(claims)
        if not is_clinician(claims.get("fhirUser")):
            raise Forbidden(f"HeartDSS is for clinicians, and {system} does not say that you are one.")
        account = record_systems.admit(system, person, authorisation.groups(claims, tokens))
    except Forbidden as refusal:
        audit.record(
            identities.find(person) if person else None, Action.SIGN_IN_FAILED, f"by launch: {refusal}"
        )
        raise
    if request.user == account:  # signing in again would void the forms in their other tabs
        keep_session(request)
    else:
        begin_session(request, account, f"from {system}")
    audit.record(account, Action.LAUNCHED, system)
    return redirect(
        "smart:patient",
        patient_charts.keep(request, system, reading.chart_in_context(system, account, tokens)),
    )


@form_page
@idempotent
def patient(request: SignedIn, key: str) -> HttpResponse:
    from predictor.ehr.smart import reading

    user, chart = request.user, patient_charts.find(request, key)
    system = RecordSystem.objects.filter(pk=chart.system_id).first() if chart else None
    if not chart or not system or patient_charts.key_of(system, chart.patient_id) != key:
        raise NotFound("This launch has ended. Open HeartDSS from the patient's chart again.")
    started = record_links.open_for(user=user, system=system, patient_id=chart.patient_id)
    if started and request.method != "POST":
        try:  # coronary disease may have entered the record since
            now = reading.prefill(system, user, chart)
        except (Conflict, Unavailable) as failure:
            messages.warning(request, f"The record was not checked for known coronary disease. {failure}")
        else:
            if now.known_disease or not now.gaps:
                record_links.set_known_disease(started, bool(now.known_disease))
        return redirect("result", started.latest_id)
    model = serving.live(DEFAULT_MODEL)
    if request.method == "POST":
        prefill = Prefill.unsealed(request.POST.get("prefill", ""), key)
    else:
        prefill = reading.prefill(system, user, chart)
    known = {name for name, finding in model.accepted.items() if finding.known}
    start = NewPatient(
        model,
        findings={name: value for name, value in prefill.findings.items() if name in known},
        reference=chart.reference,
        team=system.team,
        on_start=partial(
            record_links.link,
            system=system,
            patient_id=chart.patient_id,
            known_disease=bool(prefill.known_disease),
        ),
        template="record_systems/assess.html",
    )
    return new_patient_page(
        request,
        start,
        system=system,
        banner=chart.banner,
        prefill=prefill,
        sealed_prefill=prefill.sealed(key),
        started=started,
        left_standing=record_links.left_standing(user=user, system=system, patient_id=chart.patient_id),
    )


def _registered(fhir_base: str) -> RecordSystem:
    if system := RecordSystem.objects.filter(fhir_base=fhir_base).first():
        return system
    raise Forbidden("That record system is not registered with HeartDSS. Ask an admin.")
