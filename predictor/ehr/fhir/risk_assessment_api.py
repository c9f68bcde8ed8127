"""Serves the REST endpoint that gives an assessment as a FHIR RiskAssessment."""

from uuid import UUID

from drf_spectacular.utils import extend_schema
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from predictor.api.access import caller
from predictor.api.formats import JSONRenderer
from predictor.services.work_ups import predictions, record_links

RISK_ASSESSMENT = {
    "type": "object",
    "required": ["resourceType", "status", "subject"],
    "properties": {"resourceType": {"const": "RiskAssessment"}},
    "additionalProperties": True,
}


class FHIRRenderer(JSONRenderer):
    media_type = "application/fhir+json"


class RiskAssessmentView(APIView):
    permission_classes = [IsAuthenticated]
    renderer_classes = [JSONRenderer, FHIRRenderer]

    @extend_schema(responses={200: RISK_ASSESSMENT})
    def get(self, request: Request, id: UUID) -> Response:
        """Get the assessment as a FHIR R4 RiskAssessment. Its probability is a percentage."""
        from predictor.ehr.fhir.risk_assessment import risk_assessment  # it loads pydantic, which is large

        assessment = predictions.view(user=caller(request), key=id)
        link = record_links.link_of(assessment.work_up)
        return Response(risk_assessment(assessment, link if link and link.holds else None))
