"""Holds what every form shares. templates/django/forms/ lays out the fields."""

from collections.abc import Mapping
from typing import Any, cast

from django import forms
from django.http import HttpRequest, QueryDict
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.views.decorators.http import require_http_methods

from predictor.models import User

form_page = require_http_methods(["GET", "HEAD", "POST"])


class Form(forms.Form):
    # The server's messages are clearer than the browser's, and screen readers find them.
    use_required_attribute = False


class DayField(forms.DateField):
    def __init__(self, label: str, **options: Any) -> None:
        widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")
        super().__init__(label=label, required=False, widget=widget, **options)


class UsernameField(forms.CharField):
    def __init__(self, autocomplete: str = "username", **options: Any) -> None:
        super().__init__(
            label="Username",
            max_length=User._meta.get_field("username").max_length,
            widget=forms.TextInput(
                {"autocomplete": autocomplete, "autocapitalize": "none", "spellcheck": "false"}
            ),
            error_messages={"required": "Enter a username."},
            **options,
        )


class PasswordField(forms.CharField):
    def __init__(self, label: str, autocomplete: str, **options: Any) -> None:
        super().__init__(
            label=label,
            strip=False,
            widget=forms.PasswordInput({"autocomplete": autocomplete}),
            error_messages={"required": "Enter a password."},
            **options,
        )


def set_choices(form: forms.BaseForm, field: str, choices: Mapping[str, str]) -> None:
    """Sets the options of a choice field, where they depend on the request."""
    cast(forms.ChoiceField, form.fields[field]).choices = choices


def hinted(label: str, hint: str) -> SafeString:
    """Returns a radio's or checkbox's label with a line of explanation."""
    return format_html('{} <span class="hint">{}</span>' if hint else "{}", label, hint)


def posted(request: HttpRequest) -> QueryDict | None:
    """Returns a form's data. Unlike `request.POST or None`, it binds a form that was sent empty."""
    return request.POST if request.method == "POST" else None
