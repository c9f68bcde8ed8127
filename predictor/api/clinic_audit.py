"""The clinic-audit/ endpoint gives admins the clinic's own figures."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from predictor.api.monitoring import PeriodSerializer
from predictor.api.response_schemas import serializer_for
from predictor.services.work_ups import clinic_audit


class ClinicAuditView(GenericViewSet):
    @extend_schema(
        parameters=[PeriodSerializer],
        responses=serializer_for(clinic_audit.ClinicAudit),
        operation_id="clinic_audit",
    )
    def retrieve(self, request: Request) -> Response:
        """Get the patients seen, the waits, the plans that followed the advice, and the yield of angiography.

        The same figures are given as a `total`, for each of the `teams`, and for each team's `months`.
        """
        return Response(clinic_audit.figures(**PeriodSerializer.read_query(request)))
