"""Shows a service's refusal on the form that caused it, or else on a page of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from predictor.services.errors import Conflict, Invalid, Refused

TITLES = {
    400: "That cannot be done",
    403: "You cannot be let in",
    404: "Not found",
    409: "That cannot be done now",
    429: "Too many attempts",
    503: "HeartDSS cannot answer now",
}


@contextmanager
def shown_on(form: BaseForm, **renamed: str) -> Iterator[None]:
    """Puts a refusal in the block on the form. Return from inside the block on success.

    `renamed` gives the form's name for a field that the service calls something else.
    """
    try:
        yield
    except (Invalid, Conflict) as refusal:
        for error in refusal.errors:
            field = renamed.get(error.field or "", error.field)
            form.add_error(field if field in form.fields else None, error.message)


class RefusalPages(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refused):
            return None
        words = {"title": TITLES[exception.status], "message": exception}
        return render(request, "errors/error.html", words, status=exception.status)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Gives a 405 a page. Signing in again can lead back to an address that takes only POST."""
        if isinstance(response, HttpResponseNotAllowed):
            words = {"title": "Nothing was done", "message": "Go back to the page, and try again from there."}
            response.content = render_to_string("errors/error.html", words, request)
        return response
