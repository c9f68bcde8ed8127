"""Runs a SMART launch: it redirects to the authorisation server, and gets back a user and a patient."""

from typing import cast

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.views.decorators.http import require_GET

from predictor.ehr import oauth, sign_in_attempts
from predictor.ehr.pending_sign_ins import PendingSignIn
from predictor.ehr.smart import framing, patient_charts
from predictor.ehr.smart.authorisation import Authorisation, practitioner
from predictor.models import RecordSystem
from predictor.services import audit
from predictor.services.accounts import record_systems
from predictor.services.audit import Action
from predictor.services.errors import Forbidden, Invalid, Refused
from predictor.web.access import LAUNCHED_USER_COOKIE, SignedIn, keep_session, remember_user
from predictor.web.signing_in import begin_session, end_session

CALLBACK = "smart:callback"


@login_not_required
@require_GET
def launch(request: HttpRequest) -> HttpResponse:
    base, handle = request.GET.get("iss", ""), request.GET.get("launch", "")
    if not base or not handle or not base.isprintable():
        raise Invalid("Open HeartDSS from a patient's chart in the record system.")
    try:
        system = _registered(base.rstrip("/"))
        framing.allow(request, system)
        authorisation = Authorisation(system)
    except Refused:
        end_session(request)  # whoever launched is not known, so they must not land in a colleague's session
        raise
    pending = PendingSignIn(CALLBACK, {"fhir_base": system.fhir_base, "saves_as": authorisation.saves_as})
    address = oauth.authorisation_address(
        request, authorisation.server, pending, authorisation.scope, aud=base, launch=handle
    )
    return pending.remember(request, HttpResponseRedirect(address))


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    from predictor.ehr.smart import reading  # imported late, as pydantic takes memory

    with sign_in_attempts.attempt(request, CALLBACK, "by launch") as attempt:
        pending = attempt.pending
        system = _registered(pending.context["fhir_base"])
        authorisation = Authorisation(system)
        server, client = authorisation.server, authorisation.client
        tokens = oauth.exchange_code(
            request, server, client, pending, other_issuer=authorisation.document.get("issuer")
        )
        claims = oauth.id_claims(tokens, server, client, pending)
        attempt.person = oauth.person(claims)
        if not (clinician := practitioner(claims.get("fhirUser"))):
            raise Forbidden(f"HeartDSS is for clinicians, and {system} does not say that you are one.")
        account = record_systems.admit(
            system, attempt.person, clinician, authorisation.groups(claims, tokens)
        )
    if request.user == account:  # signing in again would void the forms in their other tabs
        keep_session(request)
    else:
        begin_session(request, account, f"from {system}")
    request.session.save()  # the chart's row refers to the session's
    audit.record(account, Action.LAUNCHED, system)
    chart = reading.launched_chart(system, account, tokens, pending.context["saves_as"])
    key = patient_charts.key_of(system, chart.patient_id)
    patient_charts.keep(cast(SignedIn, request), key, chart)
    response = redirect("smart:patient", key)
    remember_user(response, LAUNCHED_USER_COOKIE, account)
    return response


def _registered(fhir_base: str) -> RecordSystem:
    if system := RecordSystem.objects.filter(fhir_base=fhir_base).first():
        return system
    raise Forbidden("That record system is not registered with HeartDSS. Ask an admin.")
