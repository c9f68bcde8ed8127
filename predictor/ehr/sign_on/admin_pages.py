"""Serves the pages on which an admin sets up single sign-on, and maps groups to roles and teams."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from predictor.ehr import oauth
from predictor.ehr.client_form import OAuthClientForm, checked_addresses
from predictor.ehr.sign_on.provider import Connection
from predictor.ehr.sign_on.views import CALLBACK, required_provider
from predictor.models import GroupMapping, SignOnProvider
from predictor.services.accounts import accounts, sign_on
from predictor.services.errors import Unavailable
from predictor.web.access import SignedIn
from predictor.web.forms import Form, form_page, posted
from predictor.web.idempotency import idempotent
from predictor.web.refusals import shown_on


class ProviderForm(OAuthClientForm):
    field_order = ["name", "issuer", "client_id", "secret", "clear_secret"]

    class Meta:
        model = SignOnProvider
        fields = "name issuer client_id other_addresses scopes groups_claim always_ask local_admin".split()  # noqa: SIM905
        labels = {
            "client_id": "Client ID",
            "other_addresses": "Other addresses (optional)",
            "groups_claim": "Claim that lists the groups",
            "always_ask": "Ask who it is at every sign-in",
            "local_admin": "Passwords",
        }
        help_texts = {
            "name": "The button says “Sign in with” this name.",
            "issuer": "As the provider gives it, such as https://login.example.org/realms/hospital.",
            "other_addresses": "One a line, if it uses other hosts. HeartDSS calls no others.",
            "scopes": "Some providers send groups only if you add “groups”.",
            "groups_claim": "Such as groups, roles or realm_access.roles.",
            "always_ask": "Keep this on if computers are shared. Otherwise the provider may sign the next "
            "person in as the last one.",
            "local_admin": "One admin always keeps a password, for when the provider is down.",
        }
        widgets = {"other_addresses": forms.Textarea({"rows": 2})}

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        passwords: Any = self.fields["local_admin"]
        passwords.queryset, passwords.empty_label = accounts.admins_with_passwords(), "On for everyone"
        passwords.label_from_instance = lambda admin: f"Off for everyone but {admin.username}"

    def clean_issuer(self) -> str:
        return checked_addresses([self.cleaned_data["issuer"]])

    def clean_scopes(self) -> str:
        return " ".join(dict.fromkeys(["openid", *self.cleaned_data["scopes"].split()]))

    def changed_provider(self) -> SignOnProvider:
        self.set_secret(address_field="issuer")
        return self.instance


class MappingForm(forms.ModelForm):
    use_required_attribute = Form.use_required_attribute

    class Meta:
        model = GroupMapping
        fields = ["group", "role", "team"]
        labels = {"team": "Team (optional)"}


@form_page
@idempotent
def overview(request: SignedIn) -> HttpResponse:
    form = MappingForm(posted(request))
    if form.is_valid():
        sign_on.map_group(user=request.user, **form.cleaned_data)
        return redirect("sign_on:settings")
    context = {
        "provider": sign_on.provider(),
        "form": form,
        "mappings": GroupMapping.objects.select_related("team"),
        "callback": oauth.public_address(request, CALLBACK),
    }
    return render(request, "sign_on/overview.html", context)


@form_page
def configure(request: SignedIn) -> HttpResponse:
    form = ProviderForm(posted(request), instance=sign_on.provider())
    if form.is_valid():
        with shown_on(form):
            sign_on.configure(user=request.user, changed=form.changed_provider())
            messages.success(request, "Single sign-on is saved.")
            return test_connection(request)
    context = {"form": form, "callback": oauth.public_address(request, CALLBACK)}
    return render(request, "sign_on/provider.html", context)


@require_POST
def test_connection(request: SignedIn) -> HttpResponse:
    try:
        connection = Connection(required_provider())
        oauth.check_keys(connection.server, connection.client)
    except Unavailable as failure:
        messages.error(request, f"The connection does not work. {failure}")
    else:
        messages.success(
            request, "The provider answers, with its keys. Only a sign-in tests the client ID and secret."
        )
        if "userinfo_endpoint" in connection.document and not connection.user_info:
            messages.info(
                request, "Its UserInfo is on another host, so groups are read from the ID token alone."
            )
    return redirect("sign_on:settings")


@form_page
def turn_off(request: SignedIn) -> HttpResponse:
    if request.method != "POST":
        provider = required_provider()
        people = sign_on.users_of(provider).filter(is_active=True)
        context = {
            "provider": provider,
            "without_password": sum(not it.has_usable_password() for it in people),
        }
        return render(request, "sign_on/turn_off.html", context)
    sign_on.turn_off(user=request.user)
    messages.success(request, "Single sign-on is off, and passwords work for all who have one.")
    return redirect("sign_on:settings")


@require_POST
def unmap_group(request: SignedIn, pk: int) -> HttpResponse:
    if mapping := GroupMapping.objects.filter(pk=pk).first():
        sign_on.unmap_group(user=request.user, mapping=mapping)
        request.user.refresh_from_db()
    return redirect("sign_on:settings" if request.user.is_admin else "home")
