"""The endpoints under training-runs/ start, follow and cancel the training of a version."""

from dataclasses import Field, fields

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from predictor.api import strict
from predictor.api.access import caller
from predictor.api.idempotency import idempotent
from predictor.api.prediction_serializers import ForModel
from predictor.api.shared_serializers import DatasetId, Document, Progress
from predictor.learning.options import TrainingOptions
from predictor.models import TrainingRun
from predictor.services.lifecycle import training
from predictor.tables.limits import MOST_COLUMNS


class OptionsSerializer(strict.Input):
    def get_fields(self) -> dict[str, serializers.Field]:
        return {option.name: self._field(option) for option in fields(TrainingOptions)}

    @staticmethod
    def _field(option: Field) -> serializers.Field:
        about = option.metadata
        default, label = getattr(TrainingOptions(), option.name), about.get("label")
        if "choices" in about:
            return serializers.ChoiceField(list(about["choices"].items()), default=default, help_text=label)
        if "range" in about:
            kind = strict.Number if isinstance(default, float) else strict.Whole
            low, high = about["range"]
            return kind(
                min_value=low, max_value=high, allow_null=default is None, default=default, help_text=label
            )
        return serializers.ListField(
            child=strict.Text(), default=list, max_length=MOST_COLUMNS, help_text="Names of findings."
        )


class NewRunSerializer(ForModel):
    dataset = DatasetId(required=False)
    datasets = serializers.ListField(
        child=DatasetId(),
        required=False,
        max_length=100,
        help_text="Several to combine, in place of `dataset`.",
    )
    options = OptionsSerializer(required=False)
    keep_findings = strict.Flag(default=False, help_text="Give it the current version's findings.")


class GenerationSerializer(serializers.Serializer):
    best = serializers.FloatField()
    mean = serializers.FloatField()


class TrainingRunSerializer(Progress):
    id = serializers.IntegerField()
    model = serializers.CharField(source="model.name")
    datasets: serializers.Field = serializers.PrimaryKeyRelatedField(
        many=True, read_only=True, pk_field=serializers.IntegerField()
    )
    options = Document()
    stage = serializers.CharField()
    history = GenerationSerializer(many=True, help_text="The search's fitness, by generation.")
    version = serializers.IntegerField(source="version.number", allow_null=True, help_text="Once it is done.")
    created_at = serializers.DateTimeField(source="job.created_at")
    finished_at = serializers.DateTimeField(source="job.finished_at", allow_null=True)


def run_again(request: Request, id: str) -> Response:
    return Response(TrainingRunSerializer(training.runs().get(pk=id)).data, 202)


class TrainingRuns(ListModelMixin, RetrieveModelMixin, GenericViewSet):
    """Get the training runs, newest first."""

    serializer_class = TrainingRunSerializer
    lookup_field = "id"

    def get_queryset(self) -> QuerySet[TrainingRun]:
        return training.runs()

    @idempotent(run_again)
    @extend_schema(request=NewRunSerializer, responses={202: TrainingRunSerializer})
    def create(self, request: Request) -> Response:
        """Train the next version of a new or existing model. It does not go live by itself."""
        given = NewRunSerializer.read(request.data)
        run = training.start(
            user=caller(request),
            chosen=given.get("datasets", []) + ([given["dataset"]] if "dataset" in given else []),
            model_name=given["model"],
            options=training.options_from(given.get("options", {})),
            keep_findings=given["keep_findings"],
        )
        return Response(TrainingRunSerializer(run).data, 202)

    @extend_schema(request=None)
    def cancel(self, request: Request, id: int) -> Response:
        """Stop a run that has not ended. It makes no version."""
        training.cancel(user=caller(request), run=self.get_object())
        return self.retrieve(request)
