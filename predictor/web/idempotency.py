"""A form that creates something does so once, however often a double click or a reload sends it."""

from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect

from predictor.services import idempotency
from predictor.web.access import View

FIELD = "idempotency_key"


def idempotent(view: View) -> View:
    """Guards a view whose form has `{% idempotency_key %}`. A repeat goes where the first was redirected.

    A view that shows what it made without a redirect names that place in a `Content-Location` header.
    Any other answer, such as the form with its errors, made nothing.
    """

    @wraps(view)
    def guarded(request: HttpRequest, *args: object, **kwargs: object) -> HttpResponseBase:
        if not request.POST.get(FIELD):
            return view(request, *args, **kwargs)
        sent = {**dict(request.POST.lists()), **dict(request.FILES.lists())}
        sent.pop("csrfmiddlewaretoken", None)
        # The key is the whole form with its hidden field, so one that is changed and sent again is new.
        body = idempotency.fingerprint(sent)

        def again(address: str) -> HttpResponseBase:
            messages.info(request, "That form was sent twice, and was acted on once.")
            return HttpResponseRedirect(address)

        return idempotency.once(
            idempotency.Attempt(request.user.pk, request.get_full_path(), key=body, body=body),
            first=lambda: view(request, *args, **kwargs),
            made=lambda response: response.get("Location") or response.get("Content-Location"),
            again=again,
        )

    guarded.idempotent = True  # type: ignore[attr-defined]
    return guarded
