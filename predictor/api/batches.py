"""batches/: files of patients to score."""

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
from predictor.api.prediction_shapes import ForModel, ModelUsedSerializer
from predictor.api.shared_serializers import Document, Progress
from predictor.services import batches, serving


class PatientFileSerializer(ForModel):
    file = serializers.FileField()


class BatchSerializer(Progress):
    id = serializers.UUIDField()
    model = ModelUsedSerializer(source="version.identity")
    summary = Document(help_text="Once scored: `rows`, `unscored`, `ignored_columns` and `notes`.")


class Batches(GenericViewSet):
    permission_classes = [IsAuthenticated]
    parser_classes = [MultiPartParser]
    serializer_class = BatchSerializer

    @extend_schema(request=PatientFileSerializer, responses={202: BatchSerializer})
    def create(self, request: Request) -> Response:
        """Score a table of patients. Poll it until its `status` is `succeeded` or `failed`."""
        given = PatientFileSerializer.read(request.data)
        batch = batches.submit(user=caller(request), model=serving.live(given["model"]), file=given["file"])
        return Response(BatchSerializer(batch).data, 202)

    def retrieve(self, request: Request, id: UUID) -> Response:
        """How far it has got."""
        return Response(BatchSerializer(batches.find(user=caller(request), key=id)).data)

    @extend_schema(responses={(200, "text/csv"): str})
    def results(self, request: Request, id: UUID) -> HttpResponse:
        """A row for each of the file's, in the same order."""
        user = caller(request)
        results = batches.download(user=user, batch=batches.find(user=user, key=id))
        return HttpResponse(results, content_type="text/csv; charset=utf-8")
