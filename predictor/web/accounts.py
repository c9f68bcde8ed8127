"""Serves the pages that create the first admin, and that change a user's own name and password."""

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse

from predictor.models import User
from predictor.models.user import LONGEST_FULL_NAME
from predictor.services import audit
from predictor.services.accounts import accounts, sign_on
from predictor.services.audit import Action
from predictor.services.lifecycle import first_model
from predictor.web.access import SignedIn
from predictor.web.forms import Form, PasswordField, UsernameField, form_page, hinted, posted
from predictor.web.idempotency import idempotent
from predictor.web.refusals import shown_on
from predictor.web.signing_in import begin_session

CLINIC = "clinic"
POPULATIONS = [
    (CLINIC, hinted("Patients of a chest-pain clinic", "About 10% have obstructive coronary disease.")),
    ("referred", hinted("Patients already referred for angiography", "Like the bundled cases: 44% have it.")),
]


class NewPasswordForm(Form):
    password = PasswordField(
        "New password", "new-password", help_text="At least 12 characters. Three unrelated words do well."
    )
    again = PasswordField("New password again", "new-password")

    def clean_again(self) -> str:
        again = self.cleaned_data["again"]
        if again != self.cleaned_data.get("password", again):
            raise forms.ValidationError("The two passwords differ.")
        return again


class SetUpForm(NewPasswordForm):
    username = UsernameField()
    population = forms.ChoiceField(
        label="Who will be assessed?",
        help_text="Every estimate depends on it. With no answer, they are for referred patients. "
        "An admin can change it later, by recalibrating the model.",
        choices=POPULATIONS,
        widget=forms.RadioSelect,
        required=False,
    )
    field_order = ["username"]


class CurrentPasswordForm(Form):
    current = PasswordField("Current password", "current-password")

    def is_from_the_user(self, request: SignedIn) -> bool:
        """Checks the password through `authenticate`, so that wrong guesses count towards a lockout."""
        if auth.authenticate(request, username=request.user.username, password=self.cleaned_data["current"]):
            return True
        self.add_error("current", "That is not your current password.")
        return False


class ChangePasswordForm(CurrentPasswordForm, NewPasswordForm):
    field_order = ["current"]


class FullNameForm(Form):
    full_name = forms.CharField(
        label="Full name (optional)",
        help_text="With any title, as it should appear on a letter.",
        required=False,
        max_length=LONGEST_FULL_NAME,
    )


@login_not_required
@form_page
def set_up(request: HttpRequest, key: str) -> HttpResponseBase:
    """Creates the first admin and signs them in, also on a double click, which loses the first cookie."""
    typed = {name: request.POST.get(name, "") for name in ("username", "password")}
    if request.user.is_authenticated and User.objects.named(typed["username"]) == request.user:
        return redirect("home")
    response = _create_admin(request, key)
    if response.has_header("Location") and (admin := auth.authenticate(request, **typed)):
        begin_session(request, admin)
        messages.success(request, "HeartDSS is ready. Try an example patient, or add users under Admin.")
    return response


@idempotent
def _create_admin(request: HttpRequest, key: str) -> HttpResponse:
    accounts.check_set_up_key(key)
    form = SetUpForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            typed = form.cleaned_data
            admin = accounts.set_up(key=key, username=typed["username"], password=typed["password"])
            if typed["population"] == CLINIC:
                first_model.shift_to_chest_pain_clinic(user=admin)
            return redirect("home")
    return render(request, "accounts/set_up.html", {"form": form})


@form_page
def own_name(request: SignedIn) -> HttpResponse:
    return full_name_page(request, request.user, back=reverse("password"))


def full_name_page(request: SignedIn, account: User, *, back: str) -> HttpResponse:
    form = FullNameForm(posted(request), initial={"full_name": account.full_name})
    if form.is_valid():
        accounts.set_full_name(user=request.user, account=account, full_name=form.cleaned_data["full_name"])
        messages.success(request, f"Letters are now signed “{account.signature}”.")
        return redirect(back)
    return render(request, "accounts/name.html", {"account": account, "form": form})


@form_page
def password(request: SignedIn) -> HttpResponse:
    user = request.user
    has_password = user.has_usable_password() and accounts.may_use_password(user)
    form = ChangePasswordForm(posted(request)) if has_password else None
    if form is not None and form.is_valid():
        if form.is_from_the_user(request):
            with shown_on(form):
                accounts.set_password(user=user, account=user, password=form.cleaned_data["password"])
                auth.update_session_auth_hash(request, user)
                messages.success(request, "Your password is changed, and your other sessions are signed out.")
                return redirect("home")
        else:
            audit.record(user, Action.PASSWORD_CHANGE_FAILED, user.username)
    return render(request, "accounts/password.html", {"form": form, "provider": sign_on.provider()})
