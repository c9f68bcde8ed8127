"""Sends the browser to the sign-on provider, and signs the person in when it comes back."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from predictor.ehr import oauth, rate_limits, sign_in_attempts
from predictor.ehr.pending_sign_ins import PendingSignIn
from predictor.ehr.sign_on.provider import Connection
from predictor.models import SignOnProvider
from predictor.services import audit
from predictor.services.accounts import identities, sign_on
from predictor.services.accounts.identities import Person
from predictor.services.audit import Action
from predictor.services.errors import Forbidden, NotFound
from predictor.web.access import UNSENT, SignedIn
from predictor.web.accounts import CurrentPasswordForm
from predictor.web.forms import form_page, posted
from predictor.web.signing_in import begin_session, carry_on

CALLBACK = "sign_on:callback"
HOW = "by single sign-on"
STARTS = rate_limits.AddressLimit("sign-on", a_minute=120)  # each one calls the provider


@login_not_required
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    provider = required_provider()
    STARTS.count(request)
    pending = PendingSignIn(
        CALLBACK, {it: request.GET[it][:2000] for it in ("next", "for", UNSENT) if it in request.GET}
    )
    return pending.remember(request, HttpResponseRedirect(_address(request, provider, pending)))


@form_page
def link(request: SignedIn) -> HttpResponse:
    """Links a user who has a password to their identity at the provider, after asking for that password."""
    provider, form, address = required_provider(), CurrentPasswordForm(posted(request)), ""
    pending = PendingSignIn(CALLBACK, {"link": str(request.user.pk)})
    if form.is_valid():
        if form.is_from_the_user(request):
            address = _address(request, provider, pending)
        else:
            audit.record(request.user, Action.SIGN_IN_FAILED, "while linking single sign-on")
    # The page links onward, as its Content-Security-Policy lets no form lead to another site.
    page = render(request, "sign_on/link.html", {"provider": provider, "form": form, "address": address})
    return pending.remember(request, page) if address else page


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider = required_provider()
    with sign_in_attempts.attempt(request, CALLBACK, HOW) as attempt:
        pending, connection = attempt.pending, Connection(provider)
        tokens = oauth.exchange_code(request, connection.server, connection.client, pending)
        claims = oauth.id_claims(tokens, connection.server, connection.client, pending)
        attempt.person = oauth.person(claims)  # for the audit trail, if UserInfo fails
        claims = connection.with_user_info(claims, tokens)
        attempt.person = person = oauth.person(claims)
        groups = connection.groups(claims)
        if "link" in pending.context:
            return _finish_link(request, pending.context["link"], person, groups)
        account = sign_on.admit(person, groups)
    begin_session(request, account, HOW)
    return carry_on(request, account, pending.context)


def required_provider() -> SignOnProvider:
    if provider := sign_on.provider():
        return provider
    raise NotFound("Single sign-on is off here.")


def _address(request: HttpRequest, provider: SignOnProvider, pending: PendingSignIn) -> str:
    query = {"prompt": "login"} if provider.always_ask or "link" in pending.context else {}
    return oauth.authorisation_address(
        request, Connection(provider).server, pending, provider.scopes, **query
    )


@transaction.atomic
def _finish_link(request: HttpRequest, user_id: str, person: Person, groups: list[str]) -> HttpResponse:
    user = request.user
    if not user.is_authenticated or str(user.pk) != user_id:
        raise Forbidden("Your session ended meanwhile, so nothing was linked.")
    identities.link(user=user, account=user, person=person)
    sign_on.admit(person, groups)
    messages.success(request, f"Single sign-on now signs you in as {user.username}.")
    return redirect("home")
