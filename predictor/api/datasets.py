"""The endpoints under datasets/ upload, review, confirm and withdraw a dataset."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from predictor.api import strict
from predictor.api.access import caller
from predictor.api.formats import JSONParser
from predictor.api.idempotency import idempotent
from predictor.api.shared_serializers import Document, OutcomeSerializer, Progress
from predictor.models import Dataset
from predictor.services.datasets import uploads
from predictor.services.errors import Invalid
from predictor.services.lifecycle import withdrawal
from predictor.tables.export import template
from predictor.tables.review.answers import Answers, InvalidAnswers


@extend_schema_field(
    {"type": "object", "description": "`label`, `columns` and `replies`; see docs/codebook.md."}
)
class AnswersField(strict.Object):
    def convert(self, data: object) -> Answers:
        try:
            return Answers.from_json(data)
        except InvalidAnswers as error:
            raise Invalid(error.message, field=f"answers.{error.field}") from error


class UploadSerializer(strict.Input):
    file = serializers.FileField()
    name = strict.Text(default="", allow_blank=True, max_length=100, help_text="By default, the file's.")


class ReviewSerializer(strict.Input):
    answers = AnswersField(required=False)
    accept_proposals = strict.Flag(default=False, help_text="Reply to each open question as it proposes.")


class ConfirmationSerializer(ReviewSerializer):
    outcome = strict.Text(
        max_length=100,
        help_text=f"`{uploads.CORONARY_SHORT}` for narrowing on angiography, or the name of another outcome.",
    )
    population = strict.Text(max_length=500, help_text="Who these patients are.")
    name = strict.Text(default="", allow_blank=True, max_length=100)


class DatasetSummarySerializer(Progress):
    id = serializers.IntegerField()
    name = serializers.CharField()
    status = serializers.ChoiceField(Dataset.Status.values)
    source = serializers.CharField()  # type: ignore[assignment]
    created_at = serializers.DateTimeField()
    outcome = OutcomeSerializer()
    population = serializers.CharField(allow_blank=True)
    rows = serializers.IntegerField(help_text="The number of confirmed cases.")
    untested = serializers.IntegerField(help_text="Patients with no outcome. They are not among `rows`.")
    counts = serializers.DictField(source="class_counts", child=serializers.IntegerField())
    features = serializers.ListField(child=serializers.CharField())


class DatasetSerializer(DatasetSummarySerializer):
    reading = Document(help_text="How the file was understood, with its open `questions` and `problems`.")
    answers = Document()
    codebook = Document(help_text="What each column was confirmed to mean; null until then.")


def _shown(dataset: Dataset, status: int = 200) -> Response:
    return Response(
        DatasetSerializer(dataset).data, 202 if dataset.status == Dataset.Status.READING else status
    )


class DatasetView(GenericViewSet):
    serializer_class: type[serializers.Serializer] = DatasetSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[Dataset]:
        return uploads.listed()


class Datasets(ListModelMixin, DatasetView):
    """List the datasets and unconfirmed uploads, newest first."""

    parser_classes = [MultiPartParser]
    serializer_class = DatasetSummarySerializer

    def get_queryset(self) -> QuerySet[Dataset]:
        return super().get_queryset().defer("reading", "answers", "codebook", "form_data")

    @idempotent(lambda request, id: _shown(get_object_or_404(uploads.listed(), pk=id), 201))
    @extend_schema(request=UploadSerializer, responses={201: DatasetSerializer, 202: DatasetSerializer})
    def create(self, request: Request) -> Response:
        """Upload a file for review. A large one answers 202, with `status` `reading` until it is read."""
        return _shown(uploads.upload(user=caller(request), **UploadSerializer.read(request.data)), 201)

    @extend_schema(responses={(200, "text/csv"): str}, operation_id="datasets_template")
    def template(self, request: Request) -> HttpResponse:
        """Download an empty file, whose header has the product's own names."""
        return HttpResponse(template(), content_type="text/csv; charset=utf-8")


class OneDataset(RetrieveModelMixin, DatasetView):
    """Get a dataset, with how its file was read."""

    parser_classes = [JSONParser]

    @extend_schema(request=ReviewSerializer, responses={200: DatasetSerializer, 202: DatasetSerializer})
    def answer(self, request: Request, id: int) -> Response:
        """Read the file again with these answers, which replace those sent before."""
        dataset = self.get_object()
        given = ReviewSerializer.read(request.data)
        given.setdefault("answers", Answers.from_json(dataset.answers))
        return _shown(uploads.answer(user=caller(request), dataset=dataset, **given))

    @extend_schema(request=ConfirmationSerializer, responses={200: DatasetSerializer, 202: DatasetSerializer})
    def confirm(self, request: Request, id: int) -> Response:
        """State its outcome and population. It becomes `ready`, unless a question is still open."""
        dataset = self.get_object()
        given = ConfirmationSerializer.read(request.data)
        given.setdefault("answers", Answers.from_json(dataset.answers))
        outcome = given.pop("outcome")
        return _shown(uploads.confirm(user=caller(request), dataset=dataset, outcome_name=outcome, **given))

    def destroy(self, request: Request, id: int) -> Response:
        """Discard an upload, or withdraw a dataset. Withdrawal erases its cases from every version too."""
        dataset = self.get_object()
        (withdrawal.withdraw if dataset.confirmed_at else uploads.discard)(
            user=caller(request), dataset=dataset
        )
        return Response(status=204)
