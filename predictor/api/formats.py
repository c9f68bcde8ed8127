"""Parses and renders JSON, and paginates lists."""

from collections.abc import Mapping
from typing import Any

import orjson
from django.core.exceptions import RequestDataTooBig
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from predictor.api import strict

MOST_BYTES_OF_A_PATIENT = 2**20  # a kilobyte for each of a model's thousand findings


class JSONParser(BaseParser):
    """Parses JSON with orjson, which refuses NaN, infinity, and nesting deeper than 1,024."""

    media_type = "application/json"
    most_values = 2_000_000  # 10,000 patients with nearly 200 findings each

    def parse(
        self, stream: Any, media_type: str | None = None, parser_context: Mapping[str, object] | None = None
    ) -> Any:
        body = stream.body  # which is where Django applies its limit on size
        # A parsed value takes up to 30 times its bytes. Each follows one of these, so they are counted first.
        if sum(map(body.count, (b",", b"[", b"{"))) > self.most_values:
            raise ParseError(f"The body holds more than {self.most_values:,} values. Send fewer at a time.")
        try:
            return orjson.loads(body)
        except orjson.JSONDecodeError as error:
            raise ParseError(f"The body is not valid JSON: {error}") from None


class OnePatientParser(JSONParser):
    """Refuses a body far larger than any one patient's, without spending time or memory on it."""

    def parse(
        self, stream: Any, media_type: str | None = None, parser_context: Mapping[str, object] | None = None
    ) -> Any:
        if int(stream.META.get("CONTENT_LENGTH") or 0) > MOST_BYTES_OF_A_PATIENT:
            raise RequestDataTooBig
        return super().parse(stream)


class JSONRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self, data: object, accepted_media_type: object = None, renderer_context: object = None
    ) -> bytes:
        return b"" if data is None else orjson.dumps(data, default=str, option=orjson.OPT_UTC_Z)


class PageSerializer(strict.Input):
    page = serializers.IntegerField(min_value=1, default=1)
    page_size = serializers.IntegerField(min_value=1, max_value=1000, default=50)


class Pages(PageNumberPagination):
    page_size_query_param = "page_size"

    def get_page_size(self, request: Request) -> int:
        return PageSerializer.read_query(request)["page_size"]
