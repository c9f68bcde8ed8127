"""Serves the REST endpoint that reads findings from a FHIR Bundle."""

from dataclasses import asdict

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from predictor.api import strict
from predictor.api.formats import JSONParser
from predictor.services.errors import Invalid

BUNDLE = {
    "type": "object",
    "required": ["resourceType"],
    "properties": {"resourceType": {"const": "Bundle"}},
    "additionalProperties": True,
}


class FHIRParser(JSONParser):
    media_type = "application/fhir+json"


class AsOfSerializer(strict.Input):
    as_of = strict.Day(required=False, help_text="The day for which the record is read. Today by default.")


class SourceSerializer(serializers.Serializer):
    resource = serializers.CharField(help_text="Such as `Observation/7`.")
    date = serializers.DateField(allow_null=True)
    text = serializers.CharField(allow_blank=True, help_text="What it says, in the record's words and unit.")


class RecordFindingsSerializer(serializers.Serializer):
    findings = serializers.DictField(help_text="As `POST predictions/` takes them.")
    sources = serializers.DictField(child=SourceSerializer(), help_text="By finding.")
    known_coronary_disease = SourceSerializer(many=True, help_text="If any, the estimate is not for them.")
    recent_symptoms = SourceSerializer(many=True)
    not_used = serializers.DictField(
        child=serializers.CharField(), help_text="By finding, why its newest value was passed over."
    )
    unreadable = serializers.IntegerField(help_text="Resources that were malformed, and so were passed over.")
    unrecognised = serializers.ListField(
        child=serializers.CharField(),
        help_text="The text of each Procedure, and each current or cardiac Condition, that gave no finding.",
    )
    incomplete = serializers.BooleanField(
        help_text="The Bundle says that results were withheld, or that it has a next page."
    )


class FindingsView(APIView):
    permission_classes = [IsAuthenticated]
    parser_classes = [JSONParser, FHIRParser]

    @extend_schema(
        parameters=[AsOfSerializer],
        request={"application/json": BUNDLE, "application/fhir+json": BUNDLE},
        responses=RecordFindingsSerializer,
    )
    def post(self, request: Request) -> Response:
        """Read one patient's findings from a FHIR R4 Bundle. Nothing is stored."""
        from predictor.ehr.fhir import mapping, record  # imported late, as pydantic takes memory

        as_of = AsOfSerializer.read_query(request).get("as_of") or timezone.localdate()
        if not isinstance(request.data, dict) or request.data.get("resourceType") != "Bundle":
            raise Invalid("Must be a FHIR R4 Bundle.", field="resourceType")
        gathered = record.gather([request.data])
        incomplete = gathered.incomplete or bool(record.next_page(request.data))
        found = asdict(mapping.findings_of(gathered, as_of))
        return Response(found | {"unreadable": gathered.unreadable, "incomplete": incomplete})
