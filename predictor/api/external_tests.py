"""Tests a version on another dataset, and exports the data behind the figures."""

from collections.abc import Iterable

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from predictor.api import strict
from predictor.api.access import caller
from predictor.api.idempotency import idempotent
from predictor.api.shared_serializers import DatasetId, Document, Progress, pair
from predictor.models import Dataset, ExternalTest, User, Version
from predictor.models.reasons import LONGEST_REASON
from predictor.services.evaluation import case_exports, external_tests
from predictor.services.versions import versions

CSV = {(200, "text/csv"): str}


class ThresholdSerializer(serializers.Serializer):
    threshold = serializers.FloatField(help_text="A patient above it counts as positive.")
    sensitivity = serializers.FloatField(allow_null=True)
    specificity = serializers.FloatField(allow_null=True)
    ppv = serializers.FloatField(allow_null=True)
    npv = serializers.FloatField(allow_null=True)


class SubgroupSerializer(serializers.Serializer):
    name = serializers.CharField()
    rows = serializers.IntegerField()
    observed = serializers.FloatField(allow_null=True, help_text="The share who had the outcome.")
    observed_interval = pair(allow_null=True)
    predicted = serializers.FloatField(allow_null=True, help_text="Their mean probability.")
    auc = serializers.FloatField(allow_null=True)


class ExternalTestSerializer(Progress):
    id = serializers.IntegerField()
    dataset = serializers.IntegerField(source="dataset_id")
    trained_on = serializers.IntegerField(
        help_text="Patients left out because the version was trained on them."
    )
    overlap_known = serializers.BooleanField(help_text="False if it may have been trained on more of them.")
    unscorable = serializers.IntegerField(
        help_text="Patients left out for having none of its findings, or symptoms that are not stable."
    )
    untested = serializers.IntegerField(
        source="report.untested",
        default=0,
        help_text="Patients with no outcome. If there are any, every figure is of tested patients alone.",
    )
    inconclusive = serializers.ListField(
        child=serializers.CharField(), help_text="Why its figures are no measure of the version."
    )
    failures = serializers.ListField(child=serializers.CharField(), help_text="How the version failed it.")
    report = Document()
    thresholds = ThresholdSerializer(source="report.thresholds", many=True, allow_null=True)
    subgroups = SubgroupSerializer(source="report.subgroups", many=True, allow_null=True)
    taken_down_at = serializers.DateTimeField(allow_null=True)
    taken_down_by = serializers.CharField(source="taken_down_by.username", allow_null=True)
    take_down_reason = serializers.CharField(allow_blank=True)


class NewTestSerializer(strict.Input):
    dataset = DatasetId()


class TakeDownSerializer(strict.Input):
    reason = strict.Text(max_length=LONGEST_REASON)


def shown_to(user: User, version: Version) -> list[dict[str, object]]:
    """Returns the tests that the user may see.

    A clinician sees none that was taken down, and no figures of one that could not judge.
    """
    if user.is_admin:
        return [ExternalTestSerializer(test).data for test in external_tests.of(version)]
    no_figures = dict.fromkeys(("report", "thresholds", "subgroups"))
    return [
        {**ExternalTestSerializer(test).data, **(no_figures if test.inconclusive else {})}
        for test in reversed(external_tests.standing(version))
    ]


def _again(request: Request, pk: str) -> Response:
    return Response(ExternalTestSerializer(get_object_or_404(ExternalTest, pk=pk)).data, 202)


class ExternalTests(ViewSet):
    @idempotent(_again)
    @extend_schema(request=NewTestSerializer, responses={202: ExternalTestSerializer})
    def create(self, request: Request, name: str, number: int) -> Response:
        """Test a version on another dataset. The result is also among the version's `tests`."""
        version = versions.find(user=caller(request), model_name=name, number=number)
        test = external_tests.start(
            user=caller(request), version=version, **NewTestSerializer.read(request.data)
        )
        return Response(ExternalTestSerializer(test).data, 202)

    @extend_schema(responses=ExternalTestSerializer)
    def retrieve(self, request: Request, name: str, number: int, id: int) -> Response:
        """Get one test. Poll it while its `status` is `queued` or `running`."""
        return Response(ExternalTestSerializer(self._find(name, number, id)).data)

    @extend_schema(request=TakeDownSerializer, responses=ExternalTestSerializer)
    def take_down(self, request: Request, name: str, number: int, id: int) -> Response:
        """Hide a test from clinicians, and stop its alarm. The version's report lists it, with the reason."""
        test = self._find(name, number, id)
        external_tests.take_down(user=caller(request), test=test, **TakeDownSerializer.read(request.data))
        return Response(ExternalTestSerializer(self._find(name, number, id)).data)

    @extend_schema(responses=CSV)
    def scores(self, request: Request, name: str, number: int, id: int) -> HttpResponse:
        """Download a row for each patient who was tested. The export is audited."""
        return _csv(case_exports.test_scores(user=caller(request), test=self._find(name, number, id)))

    def _find(self, name: str, number: int, pk: int) -> ExternalTest:
        return external_tests.find(
            versions.find(user=caller(self.request), model_name=name, number=number), pk
        )


class DatasetCases(ViewSet):
    @extend_schema(responses=CSV)
    def retrieve(self, request: Request, id: int) -> HttpResponse:
        """Download a confirmed dataset's cases, in the product's names and units. The export is audited."""
        return _csv(
            case_exports.dataset_cases(user=caller(request), dataset=get_object_or_404(Dataset, pk=id))
        )


def _csv(content: Iterable[bytes]) -> HttpResponse:
    return HttpResponse(content, content_type="text/csv; charset=utf-8")
