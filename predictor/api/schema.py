"""Adds to the OpenAPI schema what drf-spectacular cannot infer: errors and the token scheme."""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

from predictor.api.shared_serializers import ErrorsSerializer

ERRORS = {
    "4XX": "400: bad input. 401: no valid token. 403: for admins only. 404: not found, or not yours. "
    "409: does not fit the present state. 413: too large. 429: too many requests.",
    "503": "The database or the stored model is unavailable. Nothing was stored.",
}


class Schema(AutoSchema):
    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        if operation := super().get_operation(*args, **kwargs):
            content = {
                "application/json": {"schema": self.resolve_serializer(ErrorsSerializer(), "response").ref}
            }
            for status, description in ERRORS.items():
                operation["responses"][status] = {"description": description, "content": content}
        return operation


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = "predictor.api.access.BearerToken"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
