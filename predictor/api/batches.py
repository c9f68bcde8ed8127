"""The endpoints under batches/ score a file of patients, and return its results."""

from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from predictor.api.access import caller
from predictor.api.idempotency import idempotent
from predictor.api.prediction_serializers import ForModel
from predictor.api.response_schemas import serializer_for
from predictor.api.shared_serializers import Progress
from predictor.models.version import VersionIdentity
from predictor.services.assessment import batches
from predictor.services.assessment.file_scoring import BatchSummary
from predictor.services.versions import serving


class PatientFileSerializer(ForModel):
    file = serializers.FileField()
    codebook = serializers.IntegerField(
        required=False,
        min_value=1,
        help_text="The id of the dataset whose codebook reads the file. Left out, the headers decide.",
    )


class BatchSerializer(Progress):
    id = serializers.UUIDField()
    model = serializer_for(VersionIdentity)(source="version.identity")
    file_name = serializers.CharField(allow_blank=True)
    codebook = serializers.IntegerField(
        source="codebook_id", allow_null=True, help_text="The dataset whose codebook reads the file, if any."
    )
    summary = serializer_for(BatchSummary)(allow_null=True, help_text="Null until it is scored.")


def _shown(request: Request, key: UUID | str, status: int) -> Response:
    return Response(BatchSerializer(batches.find(user=caller(request), key=key)).data, status)


class Batches(GenericViewSet):
    permission_classes = [IsAuthenticated]
    parser_classes = [MultiPartParser]
    serializer_class = BatchSerializer

    @idempotent(lambda request, id: _shown(request, id, 202))
    @extend_schema(request=PatientFileSerializer, responses={202: BatchSerializer})
    def create(self, request: Request) -> Response:
        """Score a table of patients. Poll it until its `status` is `succeeded` or `failed`."""
        given = PatientFileSerializer.read(request.data)
        batch = batches.submit(
            user=caller(request),
            model=serving.live(given["model"]),
            file=given["file"],
            codebook=given.get("codebook"),
        )
        return Response(BatchSerializer(batch).data, 202)

    def retrieve(self, request: Request, id: UUID) -> Response:
        """Get a batch's status and progress."""
        return _shown(request, id, 200)

    def destroy(self, request: Request, id: UUID) -> Response:
        """Erase the batch and its results now, which frees their share of your quota."""
        batches.delete(user=caller(request), key=id)
        return Response(status=204)

    @extend_schema(responses={(200, "text/csv"): str})
    def results(self, request: Request, id: UUID) -> HttpResponse:
        """Download the results, with a row for each row of the file, in the same order."""
        user = caller(request)
        results = batches.download(user=user, batch=batches.find(user=user, key=id))
        return HttpResponse(results, content_type="text/csv; charset=utf-8")
