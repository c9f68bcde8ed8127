"""Going to the provider, and coming back signed in."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET

from predictor.ehr import oauth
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


@login_not_required
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    provider = required_provider()
    context = {name: request.GET[name][:2000] for name in ("next", "for", UNSENT) if name in request.GET}
    return HttpResponseRedirect(_begin(request, provider, context, ask=provider.always_ask))


@form_page
def link(request: SignedIn) -> HttpResponse:
    """Lets a user with a password keep their work-ups. The password shows that the screen is attended."""
    provider, form, address = required_provider(), CurrentPasswordForm(posted(request)), ""
    if form.is_valid():
        if form.is_from_the_user(request):
            address = _begin(request, provider, {"link": str(request.user.pk)}, ask=True)
        else:
            audit.record(request.user, Action.SIGN_IN_FAILED, "while linking single sign-on")
    # The page links onward, as its Content-Security-Policy lets no form lead to another site.
    return render(request, "sign_on/link.html", {"provider": provider, "form": form, "address": address})


@login_not_required
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    provider, person = required_provider(), None
    try:
        pending = oauth.resume(request)
        connection = Connection(provider)
        tokens = oauth.redeem(request, connection.server, connection.client, pending)
        claims = oauth.id_claims(tokens, connection.server, connection.client, pending)
        person, groups = oauth.person(claims), connection.groups(claims, tokens)
        if "link" in pending["context"]:
            return _finish_link(request, pending["context"]["link"], person, groups)
        account = sign_on.admit(person, groups)
    except Forbidden as refusal:
        audit.record(identities.find(person) if person else None, Action.SIGN_IN_FAILED, f"{HOW}: {refusal}")
        raise
    begin_session(request, account, HOW)
    return carry_on(request, account, pending["context"])


def required_provider() -> SignOnProvider:
    if provider := sign_on.provider():
        return provider
    raise NotFound("Single sign-on is off here.")


def _begin(request: HttpRequest, provider: SignOnProvider, context: dict[str, str], *, ask: bool) -> str:
    server, query = Connection(provider).server, {"prompt": "login"} if ask else {}
    return oauth.begin(request, server, callback=CALLBACK, scope=provider.scopes, context=context, **query)


@transaction.atomic
def _finish_link(request: HttpRequest, user_id: str, person: Person, groups: list[str]) -> HttpResponse:
    user = request.user
    if not user.is_authenticated or str(user.pk) != user_id:
        raise Forbidden("Your session ended meanwhile, so nothing was linked.")
    identities.link(user=user, account=user, person=person)
    sign_on.admit(person, groups)
    messages.success(request, f"Single sign-on now signs you in as {user.username}.")
    return redirect("home")
