"""Setting up, signing in and out, and one's own password."""

from typing import Any

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from predictor.models import User
from predictor.services import accounts, audit
from predictor.services.audit import Action
from predictor.web.access import SignedIn, keep_session
from predictor.web.forms import Form, form_page, posted
from predictor.web.lockouts import UNKNOWN_NAME
from predictor.web.refusals import shown_on

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


def _password(label: str, autocomplete: str, hint: str = "") -> forms.CharField:
    return forms.CharField(
        label=label,
        help_text=hint,
        strip=False,
        widget=forms.PasswordInput({"autocomplete": autocomplete}),
        error_messages={"required": "Enter a password."},
    )


def _username() -> forms.CharField:
    return forms.CharField(
        label="Username",
        max_length=User._meta.get_field("username").max_length,
        widget=forms.TextInput({"autocomplete": "username", "autocapitalize": "none", "spellcheck": "false"}),
        error_messages={"required": "Enter a username."},
    )


class SignInForm(Form, AuthenticationForm):
    username = _username()
    password = _password("Password", "current-password")
    error_messages = {"invalid_login": "The username or the password is wrong."}


class NewPasswordForm(Form):
    password = _password(
        "New password", "new-password", "At least 12 characters. Three unrelated words do well."
    )
    again = _password("New password again", "new-password")

    def clean_again(self) -> str:
        again = self.cleaned_data["again"]
        if again != self.cleaned_data.get("password", again):
            raise forms.ValidationError("The two passwords differ.")
        return again


class SetUpForm(NewPasswordForm):
    username = _username()
    field_order = ["username"]


class ChangePasswordForm(NewPasswordForm):
    current = _password("Current password", "current-password")
    field_order = ["current"]


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(needs_set_up=accounts.needs_set_up(), **context)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        audit.record(form.get_user(), Action.SIGNED_IN)
        return super().form_valid(form)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        if form.non_field_errors():
            account = User.objects.named(form.cleaned_data["username"])
            audit.record(account, Action.SIGN_IN_FAILED, "" if account else UNKNOWN_NAME)
        return super().form_invalid(form)


@login_not_required
@form_page
def set_up(request: HttpRequest, key: str) -> HttpResponse:
    accounts.check_set_up_key(key)
    form = SetUpForm(posted(request))
    if form.is_valid():
        with shown_on(form):
            typed = form.cleaned_data
            admin = accounts.set_up(key=key, username=typed["username"], password=typed["password"])
            audit.record(admin, Action.SIGNED_IN)
            auth.login(request, admin, PASSWORD_BACKEND)
            messages.success(request, "HeartDSS is ready. Try an example patient, or add users under Admin.")
            return redirect("home")
    return render(request, "accounts/set_up.html", {"form": form})


@form_page
def sign_out(request: SignedIn) -> HttpResponse:
    if request.method != "POST":  # it was pressed after the session ended, and the user has signed in again
        return redirect("home")
    audit.record(request.user, Action.SIGNED_OUT)
    auth.logout(request)
    return redirect("sign_in")


@form_page
def password(request: SignedIn) -> HttpResponse:
    form, user = ChangePasswordForm(posted(request)), request.user
    if form.is_valid():
        # Through `authenticate`, so that guesses at an unattended screen meet the lockout too.
        if auth.authenticate(request, username=user.username, password=form.cleaned_data["current"]):
            with shown_on(form):
                accounts.set_password(user=user, account=user, password=form.cleaned_data["password"])
                auth.update_session_auth_hash(request, user)
                messages.success(request, "Your password is changed, and your other sessions are signed out.")
                return redirect("home")
        else:
            form.add_error("current", "That is not your current password.")
    return render(request, "accounts/password.html", {"form": form})


@form_page
def session(request: SignedIn) -> HttpResponse:
    """For the idle warning. Asking is not activity; posting is."""
    if request.method == "POST":
        keep_session(request)
    return JsonResponse(
        {"seconds_left": (request.session.get_expiry_date() - timezone.now()).total_seconds()}
    )
