"""The endpoints under models/ list and describe the models and their versions."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.serializer_helpers import ReturnDict
from rest_framework.viewsets import GenericViewSet

from predictor.api import external_tests
from predictor.api.access import caller
from predictor.api.response_schemas import serializer_for
from predictor.api.shared_serializers import (
    Document,
    OutcomeSerializer,
    finding_schema,
    pair,
)
from predictor.models import DiagnosticModel, Version
from predictor.models.version import VersionIdentity
from predictor.services.evaluation import comparisons
from predictor.services.evaluation.evidence import Evidence
from predictor.services.lifecycle import activation
from predictor.services.versions import versions


class ActivationSerializer(serializers.Serializer):
    at = serializers.DateTimeField()
    user = serializers.CharField(source="user.username", allow_null=True)
    reason = serializers.CharField(allow_blank=True)
    overridden = serializers.ListField(
        child=serializers.CharField(), help_text="The concerns that stood against the version at the time."
    )
    retired_at = serializers.DateTimeField(allow_null=True)
    retired_by = serializers.CharField(source="retired_by.username", allow_null=True)
    retirement_reason = serializers.CharField(allow_blank=True)


class ModelSerializer(serializers.Serializer):
    name = serializers.CharField()
    live_version = serializers.IntegerField(source="live_version.number", allow_null=True)
    latest_version = serializers.IntegerField(source="latest_number")
    outcome = OutcomeSerializer(source="live_version.outcome", allow_null=True)
    retirement = ActivationSerializer(
        allow_null=True, help_text="While it is out of service, the activation that was ended."
    )
    findings = serializers.SerializerMethodField(help_text="The live version's, each with its JSON Schema.")

    @extend_schema_field({"type": "array", "items": {"type": "object", "additionalProperties": True}})
    def get_findings(self, model: DiagnosticModel) -> list[dict[str, object]]:
        return [
            {"name": finding.name, "unit": finding.unit, "test": finding.test, **finding_schema(finding)}
            for finding in (model.live_version.findings if model.live_version else ())
        ]


class ComparisonSerializer(serializers.Serializer):
    live_version = serializers.IntegerField()
    verdict = serializers.ChoiceField(["better", "worse", "no_clear_difference", "not_compared"])
    summary = serializers.CharField()
    measure = serializers.ChoiceField(
        list(comparisons.MEASURES), source="difference.measure", allow_null=True
    )
    patients = serializers.IntegerField(source="difference.patients", default=0)
    difference = serializers.FloatField(
        source="difference.difference",
        allow_null=True,
        help_text="This version's figure less the live one's.",
    )
    interval = pair(source="difference.interval", allow_null=True)
    ruled_out = Document(
        help_text="Disease among those whom the `version` and the `live` one called unlikely, if known."
    )


class VersionSummarySerializer(serializers.Serializer):
    model = serializers.CharField(source="model.name")
    version = serializers.IntegerField(source="number")
    live = serializers.BooleanField(source="is_live")
    withdrawn = serializers.BooleanField()
    created_at = serializers.DateTimeField()
    trained_by = serializers.CharField(source="trained_by.username", allow_null=True)
    rows = serializers.IntegerField()
    features = serializers.ListField(child=serializers.CharField())
    metrics = Document(
        source="report.metrics",
        help_text="Cross-validated: on any `calibration_dataset`, else on its own cases, unshifted.",
    )
    tested = serializers.IntegerField(source="report.cases", help_text="The patients behind `metrics`.")
    untested = serializers.IntegerField(
        source="report.untested",
        default=0,
        help_text="Patients with no outcome. If there are any, `metrics` are of tested patients alone.",
    )
    start = serializers.SerializerMethodField(
        help_text="`guideline` or `cases`, for a coronary estimate that is a chain of steps. Otherwise null."
    )
    population = serializers.CharField(help_text="The patients that its estimates hold for.")
    prevalence = serializers.FloatField(allow_null=True, help_text="The stated one that it was shifted to.")
    calibration_dataset = serializers.IntegerField(source="calibration_dataset_id", allow_null=True)
    obsolete = serializers.BooleanField(help_text="Its vote could run backwards, so it can never go live.")

    def get_start(self, version: Version) -> str | None:
        return version.start or None


class VersionSerializer(VersionSummarySerializer):
    outcome = OutcomeSerializer()
    datasets: serializers.Field = serializers.PrimaryKeyRelatedField(
        many=True, read_only=True, pk_field=serializers.IntegerField()
    )
    options = Document()
    report = Document(
        help_text="Intervals, curves, baselines, subgroups, and how often each finding was chosen."
    )
    concerns = serializers.SerializerMethodField(help_text="Why making it live needs a reason.")
    failures = serializers.SerializerMethodField(
        help_text="The failed tests and confirmed outcomes that count against it, live or not."
    )
    identical = serializers.SerializerMethodField(help_text="Other versions that are the same model.")
    comparison = serializers.SerializerMethodField(help_text="With the live version, if that is another.")
    calibration = Document(help_text="The `intercept`, `slope` and any other weights on the log-odds.")
    recalibrated_from = serializers.IntegerField(source="recalibrated_from.number", allow_null=True)
    activations = ActivationSerializer(many=True)
    tests = serializers.SerializerMethodField()

    def get_concerns(self, version: Version) -> list[str]:
        return activation.concerns(version)

    def get_failures(self, version: Version) -> list[str]:
        return list(map(str, Evidence(version).failures))

    @extend_schema_field(serializer_for(VersionIdentity)(many=True))
    def get_identical(self, version: Version) -> list[VersionIdentity]:
        return [each.identity for each in Evidence(version).identical]

    @extend_schema_field(external_tests.ExternalTestSerializer(many=True))
    def get_tests(self, version: Version) -> list[dict[str, object]]:
        return external_tests.shown_to(caller(self.context["request"]), version)

    @extend_schema_field(ComparisonSerializer(allow_null=True))
    def get_comparison(self, version: Version) -> ReturnDict | None:
        comparison = comparisons.with_live(version)
        return ComparisonSerializer(comparison).data if comparison else None


class ModelView(GenericViewSet):
    serializer_class = ModelSerializer
    lookup_field = "name"

    def get_queryset(self) -> QuerySet[DiagnosticModel]:
        if getattr(self, "swagger_fake_view", False):
            return DiagnosticModel.objects.none()
        return versions.models_for(caller(self.request))

    def find(self, name: str, number: int) -> Version:
        return versions.find(user=caller(self.request), model_name=name, number=number)


class Models(ListModelMixin, RetrieveModelMixin, ModelView):
    """Get the models, each with its live version's findings."""

    permission_classes = [IsAuthenticated]

    @extend_schema(responses=VersionSummarySerializer(many=True), operation_id="models_versions_list")
    def versions(self, request: Request, name: str) -> Response:
        """List a model's versions, newest first. A clinician sees those that are or were live."""
        page = self.paginate_queryset(versions.visible_to(caller(request)).filter(model=self.get_object()))
        return self.get_paginated_response(VersionSummarySerializer(page, many=True).data)

    @extend_schema(responses=VersionSerializer)
    def version(self, request: Request, name: str, number: int) -> Response:
        """Get a version's facts: its data, its validation, its tests and its history."""
        return Response(VersionSerializer(self.find(name, number), context={"request": request}).data)
