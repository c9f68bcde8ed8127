"""Serves the pages on which an admin manages users and their API tokens."""

from datetime import datetime, time
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from predictor.models import Identity, Team, Token, User
from predictor.services.accounts import accounts, identities, lockouts
from predictor.web.access import SignedIn
from predictor.web.accounts import NewPasswordForm, full_name_page
from predictor.web.forms import DayField, Form, UsernameField, form_page, hinted, posted
from predictor.web.idempotency import idempotent
from predictor.web.pagination import paginate
from predictor.web.refusals import shown_on

ROLES = [
    (
        User.Role.CLINICIAN,
        hinted("Clinician", "Assesses patients, and sees their own and their teams' work-ups."),
    ),
    (User.Role.ADMIN, hinted("Admin", "Also sees every work-up, and manages data, models and users.")),
]


class RoleForm(Form):
    role = forms.ChoiceField(
        label="Role", choices=ROLES, widget=forms.RadioSelect, error_messages={"required": "Choose a role."}
    )


class UserForm(RoleForm, NewPasswordForm):
    username = UsernameField("off", help_text="Letters, digits and @ . + - _")
    teams = forms.ModelMultipleChoiceField(
        Team.objects.all(), label="Teams (optional)", required=False, widget=forms.CheckboxSelectMultiple
    )
    api_only = forms.BooleanField(
        label="This is a system, not a person",
        help_text="It has no password, and uses the API with a token.",
        required=False,
    )
    field_order = ["username", "role", "teams", "api_only"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        if not Team.objects.exists():
            del self.fields["teams"]
        if accounts.local_admin():  # passwords are off, so only a system can be added
            del self.fields["password"], self.fields["again"]
            self.fields["api_only"].required = True
            self.fields["api_only"].error_messages["required"] = (
                "Passwords are off, so only a system can be added."
            )
        elif self["api_only"].data:
            self.fields["password"].required = self.fields["again"].required = False

    def clean_again(self) -> str:
        return "" if self["api_only"].data else super().clean_again()


class TokenForm(Form):
    name = forms.CharField(
        label="What it is for",
        help_text="Such as “Cardiology record system”.",
        max_length=Token._meta.get_field("name").max_length,
        error_messages={"required": "Say what the token is for."},
    )
    last_day = DayField("Last day (optional)", help_text="Without one, it works until it is revoked.")

    def clean_last_day(self) -> datetime | None:
        day = self.cleaned_data["last_day"]
        if day and day.year == datetime.max.year:  # noqa: DTZ901  # its end overflows on the way to UTC
            raise forms.ValidationError("For a token that never expires, leave this empty.")
        return day and timezone.make_aware(datetime.combine(day, time.max))


@require_safe
def index(request: SignedIn) -> HttpResponse:
    unexpired = Q(tokens__expiry_date=None) | Q(tokens__expiry_date__gt=timezone.now())
    not_lapsed = Q(tokens_lapse_at=None) | Q(tokens_lapse_at__gt=timezone.now())
    working = Q(tokens__revoked=False) & unexpired & not_lapsed
    users = User.objects.annotate(working_tokens=Count("tokens", working))
    page = paginate(request, users.order_by("-is_active", "username").prefetch_related("teams", "identities"))
    locked = {lockout.username for lockout in lockouts.in_force()}
    return render(request, "admin/users.html", {"page": page, "locked": locked})


@form_page
@idempotent
def add(request: SignedIn) -> HttpResponse:
    form = UserForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            typed = form.cleaned_data
            account = accounts.add_user(
                user=request.user,
                username=typed["username"],
                role=typed["role"],
                password=None if typed["api_only"] else typed["password"],
                in_teams=typed.get("teams", ()),
            )
            messages.success(request, f"{account.username} is added.")
            return redirect("admin:user", account.pk)
    return render(request, "admin/user_add.html", {"form": form, "local_admin": accounts.local_admin()})


@require_safe
def detail(request: SignedIn, pk: int) -> HttpResponse:
    account = get_object_or_404(User, pk=pk)
    tokens = account.tokens.order_by("revoked", "-created")
    context = {
        "account": account,
        "page": paginate(request, tokens),
        "lockouts": lockouts.for_user(account),
        "may_use_password": accounts.may_use_password(account),
    }
    return render(request, "admin/user.html", context)


@form_page
def change_name(request: SignedIn, pk: int) -> HttpResponse:
    return full_name_page(request, get_object_or_404(User, pk=pk), back=reverse("admin:user", args=[pk]))


@form_page
def change_role(request: SignedIn, pk: int) -> HttpResponse:
    account = get_object_or_404(User, pk=pk)
    form = RoleForm(posted(request), initial={"role": account.role})
    if form.is_valid():
        with shown_on(form):
            accounts.set_role(user=request.user, account=account, role=form.cleaned_data["role"])
            messages.success(
                request, f"{account.username} is {'an admin' if account.is_admin else 'a clinician'}."
            )
            stepped_down = account == request.user and not account.is_admin
            return redirect("home") if stepped_down else redirect("admin:user", pk)
    return render(request, "admin/user_role.html", {"account": account, "form": form})


@require_POST
def lift_lockout(request: SignedIn, pk: int) -> HttpResponse:
    account = get_object_or_404(User, pk=pk)
    lockouts.lift(user=request.user, account=account)
    messages.success(request, f"{account.username} can try their password again.")
    return redirect("admin:user", pk)


@require_POST
def unlink(request: SignedIn, pk: int, identity: int) -> HttpResponse:
    if linked := Identity.objects.filter(user=pk, pk=identity).first():
        identities.unlink(user=request.user, identity=linked)
    messages.success(request, "That sign-on no longer leads to this user.")
    return redirect("admin:user", pk)


@require_POST
def set_active(request: SignedIn, pk: int) -> HttpResponse:
    account, active = get_object_or_404(User, pk=pk), "reactivate" in request.POST
    accounts.set_active(user=request.user, account=account, active=active)
    state = "is active again" if active else "is deactivated, and can neither sign in nor use a token"
    messages.success(request, f"{account.username} {state}.")
    return redirect("admin:user", pk)


@form_page
def reset_password(request: SignedIn, pk: int) -> HttpResponse:
    account, form = get_object_or_404(User, pk=pk), NewPasswordForm(posted(request))
    if account == request.user:  # one's own needs the current one, in case the screen was left unattended
        return redirect("password")
    if form.is_valid():
        with shown_on(form):
            accounts.set_password(user=request.user, account=account, password=form.cleaned_data["password"])
            messages.success(request, f"{account.username} has a new password, and is signed out everywhere.")
            return redirect("admin:user", pk)
    return render(request, "admin/user_password.html", {"account": account, "form": form})


@form_page
@idempotent
def issue_token(request: SignedIn, pk: int) -> HttpResponse:
    """Issues a token, and shows it in this response only. A redirect would put it in the session."""
    account, form, secret = get_object_or_404(User, pk=pk), TokenForm(posted(request)), None
    if form.is_valid():
        with shown_on(form, expires_at="last_day"):
            typed = form.cleaned_data
            secret = accounts.issue_token(
                user=request.user, account=account, name=typed["name"], expires_at=typed["last_day"]
            )
    response = render(request, "admin/token.html", {"account": account, "form": form, "secret": secret})
    if secret:
        response["Content-Location"] = reverse("admin:user", args=[pk])
    return response


@require_POST
def revoke_token(request: SignedIn, pk: int, prefix: str) -> HttpResponse:
    token = get_object_or_404(Token, user=pk, prefix=prefix)
    accounts.revoke_token(user=request.user, token=token)
    messages.success(request, f"The token “{token.name}” is revoked.")
    return redirect("admin:user", pk)
