"""predictions/"""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema, inline_serializer
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from predictor.api import prediction_shapes as shapes
from predictor.api.access import caller
from predictor.api.formats import Pages
from predictor.api.idempotency import idempotent
from predictor.services import batches, notes, outcomes, predictions, serving

BATCH_RESULTS = inline_serializer(
    "BatchResults",
    {
        "model": shapes.ModelUsedSerializer(),
        "results": PolymorphicProxySerializer(
            component_name="BatchResult",
            serializers=[shapes.ScoreSerializer, shapes.UnscoredSerializer],
            resource_type_field_name=None,
            many=True,
        ),
    },
)


def _made_before(request: Request, key: str) -> Response:
    return Response(predictions.document(predictions.view(user=caller(request), key=UUID(key))), 201)


class Predictions(GenericViewSet):
    permission_classes = [IsAuthenticated]
    serializer_class = shapes.PredictionSerializer

    @idempotent(_made_before, atomic=True)
    @extend_schema(request=shapes.PatientSerializer, responses={201: shapes.PredictionSerializer})
    def create(self, request: Request) -> Response:
        """Assess a patient, and keep the assessment."""
        given = shapes.PatientSerializer.read(request.data)
        prediction = predictions.assess(
            user=caller(request),
            model=serving.live(given["model"]),
            findings=given["findings"],
            reference=given["reference"] or "",
        )
        return Response(predictions.document(prediction), 201)

    @extend_schema(parameters=[shapes.HistoryQuerySerializer], responses=shapes.PredictionSummarySerializer)
    def list(self, request: Request) -> Response:
        """Your own assessments, newest first. An admin sees everyone's."""
        filters = shapes.HistoryQuerySerializer.read(request.query_params)
        del filters["page"], filters["page_size"]
        return self._history(request, filters, Pages())

    @extend_schema(request=shapes.SearchSerializer, responses=shapes.PredictionSummarySerializer(many=True))
    def search(self, request: Request) -> Response:
        """Find assessments by patient reference. It is a POST so that the reference stays out of URLs."""
        return self._history(request, shapes.SearchSerializer.read(request.data), Pages())

    def retrieve(self, request: Request, id: UUID) -> Response:
        """An assessment as it was given, whichever version is live now."""
        return Response(predictions.document(predictions.view(user=caller(request), key=id)))

    @extend_schema(responses={(200, "text/plain"): str})
    def note(self, request: Request, id: UUID) -> HttpResponse:
        """A note to copy into the patient's record."""
        text = notes.note(predictions.view(user=caller(request), key=id))
        return HttpResponse(text, content_type="text/plain; charset=utf-8")

    @idempotent(_made_before, atomic=True)
    @extend_schema(request=shapes.AmendmentSerializer, responses={201: shapes.PredictionSerializer})
    def amend(self, request: Request, id: UUID) -> Response:
        """Change or add findings. The live version makes a new assessment, linked to this one."""
        previous = predictions.find(user=caller(request), key=id)
        prediction = predictions.assess(
            user=caller(request),
            model=serving.live(previous.version.model.name),
            findings=previous.findings | shapes.AmendmentSerializer.read(request.data)["findings"],
            reference=previous.reference,
            previous=previous,
        )
        return Response(predictions.document(predictions.find(user=caller(request), key=prediction.pk)), 201)

    @extend_schema(request=shapes.ConfirmedOutcomeSerializer, responses=shapes.PredictionSummarySerializer)
    def outcome(self, request: Request, id: UUID) -> Response:
        """Record, or correct, the confirmed outcome of this assessment and those linked to it."""
        user = caller(request)
        prediction = predictions.find(user=user, key=id)
        outcomes.record(
            user=user, prediction=prediction, **shapes.ConfirmedOutcomeSerializer.read(request.data)
        )
        return Response(predictions.summary(predictions.find(user=user, key=id)))

    def remove_outcome(self, request: Request, id: UUID) -> Response:
        """Take back an outcome that was entered on the wrong patient."""
        outcomes.remove(user=caller(request), prediction=predictions.find(user=caller(request), key=id))
        return Response(status=204)

    @extend_schema(request=shapes.PatientsSerializer, responses=BATCH_RESULTS)
    def batch(self, request: Request) -> Response:
        """Score up to 10,000 patients, in order. They are not kept as assessments."""
        given = shapes.PatientsSerializer.read(request.data)
        model = serving.live(given["model"])
        results = batches.score_patients(user=caller(request), model=model, patients=given["patients"])
        return Response({"model": model.version.identity, "results": results})

    def _history(self, request: Request, filters: dict[str, Any], pages: Pages) -> Response:
        page = pages.paginate_queryset(predictions.history(user=caller(request), **filters), request) or []
        return pages.get_paginated_response([predictions.summary(prediction) for prediction in page])
