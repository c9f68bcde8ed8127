"""Refuses, with a 400, any query parameter that the OpenAPI schema does not give an endpoint."""

from typing import TYPE_CHECKING, Any

from drf_spectacular.plumbing import is_list_serializer
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from predictor.api import strict
from predictor.api.formats import PageSerializer

if TYPE_CHECKING:  # DRF imports this module while it defines APIView
    from rest_framework.views import APIView


class KnownParameters(BaseThrottle):
    """Checks the query.

    It is listed as a throttle, since DRF runs those on every view after authentication.
    """

    def allow_request(self, request: Request, view: "APIView") -> bool:
        if request.query_params and (known := _documented(view, str(request.method))) is not None:
            strict.refuse_unknown(request.query_params, known)
        return True


def _documented(view: Any, method: str) -> list[str] | None:
    """Returns the names of a method's query parameters, or None if the view has no such method."""
    if (handler := getattr(view, method.lower(), None)) is None:
        return None
    # `extend_schema` puts a schema class among the handler's `kwargs`.
    schema = getattr(handler, "kwargs", {}).get("schema", type(view.schema))()
    schema.view, schema.method = view, method
    parameters = list(schema.get_override_parameters())
    action = getattr(view, "action", None)
    if action and (action == "list" or is_list_serializer(schema.get_response_serializers())):
        parameters.append(PageSerializer)
    names: list[str] = []
    for parameter in parameters:
        if not isinstance(parameter, OpenApiParameter):
            names += (parameter() if isinstance(parameter, type) else parameter).fields
        elif parameter.location == OpenApiParameter.QUERY:
            names.append(parameter.name)
    return list(dict.fromkeys(names))
