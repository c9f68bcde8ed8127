"""Signs users in and out, and tells an open page whether its session is still valid."""

from collections.abc import Mapping
from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import csrf

from predictor.models import User
from predictor.services import audit
from predictor.services.accounts import accounts, sessions, sign_on
from predictor.services.audit import Action
from predictor.web import form_drafts
from predictor.web.access import (
    LAST_USER_COOKIE,
    LAUNCHED_USER_COOKIE,
    UNSENT,
    SignedIn,
    keep_session,
    session_tag,
)
from predictor.web.forms import Form, PasswordField, UsernameField, form_page
from predictor.web.lockouts import UNKNOWN_NAME

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


def begin_session(request: HttpRequest, user: User, how: str = "") -> None:
    """Signs a user in, whichever way they came. `how` says which, for the audit trail."""
    if request.user.is_authenticated and request.user != user:
        audit.record(request.user, Action.SIGNED_OUT)
    auth.login(request, user, PASSWORD_BACKEND)
    keep_session(request)
    accounts.renew_tokens(user)
    audit.record(user, Action.SIGNED_IN, how)


def end_session(request: HttpRequest) -> None:
    """Signs out whoever is signed in in this browser, if anyone is."""
    if request.user.is_authenticated:
        audit.record(request.user, Action.SIGNED_OUT)
        auth.logout(request)


def carry_on(request: HttpRequest, user: User, query: QueryDict | Mapping[str, str]) -> HttpResponse:
    """Redirects to the sign-in page's `next`, unless its `for` says that was another user's page."""
    if query.get("for", str(user.pk)) != str(user.pk):
        return redirect("home")
    if UNSENT in query:
        messages.warning(request, "What you sent after your session had ended was not saved.")
    wanted = query.get("next", "")
    is_safe = url_has_allowed_host_and_scheme(wanted, request.get_host(), request.is_secure())
    return HttpResponseRedirect(wanted if is_safe else reverse("home"))


class SignInForm(Form, AuthenticationForm):
    username = UsernameField()
    password = PasswordField("Password", "current-password")
    error_messages = {"invalid_login": "The username or the password is wrong."}

    def confirm_login_allowed(self, user: Any) -> None:
        if not accounts.may_use_password(user):
            raise self.get_invalid_login_error()  # any other words would confirm a guess


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        """Sends a signed-in user on. A POST never does: it may come from the next user of this computer."""
        if request.user.is_authenticated:
            return carry_on(request, request.user, request.GET)
        sessions.expire()
        return super().get(request, *args, **kwargs)

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**_around_the_form(self.request), **context)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        begin_session(self.request, form.get_user())
        return carry_on(self.request, form.get_user(), self.request.GET)

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        if form.non_field_errors():
            account = User.objects.named(form.cleaned_data["username"])
            audit.record(account, Action.SIGN_IN_FAILED, "" if account else UNKNOWN_NAME)
        return super().form_invalid(form)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Handles a CSRF failure. A second tab or click causes one, because signing in renews the token."""
    page = request.resolver_match.view_name if request.resolver_match else ""
    if page not in ("sign_in", "set_up") or not request.POST.get("csrfmiddlewaretoken"):
        return csrf.csrf_failure(request, reason)
    if request.user.is_authenticated and User.objects.named(request.POST.get("username", "")) == request.user:
        return carry_on(request, request.user, request.GET)
    if page == "set_up":
        return csrf.csrf_failure(request, reason)
    context = {"form": SignInForm(request), "stale": True, **_around_the_form(request)}
    return render(request, SignIn.template_name, context)


@form_page
def sign_out(request: SignedIn) -> HttpResponse:
    if request.method != "POST":  # it was pressed after the session ended, and the user has signed in again
        return redirect("home")
    end_session(request)
    return redirect("sign_in")


@form_page
def session(request: SignedIn) -> HttpResponse:
    """Tells static/session.js how long the session has left, and static/drafts.js which drafts must go.

    A POST extends the session, and a GET does not.
    """
    if request.method == "POST":
        keep_session(request)
    left = request.session.get_expiry_date() - timezone.now()
    return JsonResponse(
        {
            "session": session_tag(request),
            "seconds_left": left.total_seconds(),
            "erased": form_drafts.erased(request),
        }
    )


def _around_the_form(request: HttpRequest) -> dict[str, object]:
    launched = request.COOKIES.get(LAUNCHED_USER_COOKIE)
    return {
        "needs_set_up": accounts.needs_set_up(),
        "provider": sign_on.provider(),
        "came_from_a_chart": launched is not None and launched == request.COOKIES.get(LAST_USER_COOKIE),
    }
