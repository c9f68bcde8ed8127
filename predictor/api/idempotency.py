"""Handles the `Idempotency-Key` header, for every POST that creates something."""

from collections.abc import Callable
from functools import wraps

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from predictor.services import idempotency
from predictor.services.errors import Invalid

HEADER = "Idempotency-Key"
LONGEST_KEY = 255
PARAMETER = OpenApiParameter(
    HEADER,
    {"type": "string", "minLength": 1, "maxLength": LONGEST_KEY},
    OpenApiParameter.HEADER,
    description="Any unique text, such as a UUID. For a day, a repeat gets what the first request made, "
    "and the same key with another body is a 409.",
)

Handler = Callable[..., Response]


def idempotent(
    again: Callable[[Request, str], Response], *, atomic: bool = False
) -> Callable[[Handler], Handler]:
    """Makes a view's method idempotent. Its response must have an `id`. Put it above `extend_schema`.

    `again(request, id)` answers a repeat: it looks the thing up as that user, and uses the first's status.
    """

    def decorate(create: Handler) -> Handler:
        @wraps(create)
        def guarded(view: APIView, request: Request, **path: object) -> Response:
            key = request.META.get("HTTP_IDEMPOTENCY_KEY")
            if key is None:
                return create(view, request, **path)
            if not 0 < len(key) <= LONGEST_KEY:
                raise Invalid(f"Must be 1 to {LONGEST_KEY} characters.", field=HEADER)
            return idempotency.once(
                idempotency.Attempt(
                    request.user.pk, request.path, key, idempotency.fingerprint(request.data)
                ),
                first=lambda: create(view, request, **path),
                made=lambda response: str(response.data["id"]),
                again=lambda made: again(request, made),
                atomic=atomic,
            )

        return extend_schema(parameters=[PARAMETER])(guarded)

    return decorate
