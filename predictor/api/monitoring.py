"""Monitors a model, makes a dataset of its confirmed cases, and lists an admin's alerts."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from predictor.api import strict
from predictor.api.access import caller
from predictor.api.datasets import DatasetSerializer
from predictor.api.idempotency import idempotent
from predictor.models import Dataset, DiagnosticModel
from predictor.services.evaluation.monitoring import Monitor
from predictor.services.lifecycle import admin_alerts
from predictor.services.versions import versions
from predictor.services.work_ups import confirmed_cases


class PeriodSerializer(strict.Input):
    since = strict.Day(required=False, help_text="The first day on which a work-up began.")
    until = strict.Day(required=False, help_text="The last such day.")


class AlertSerializer(serializers.Serializer):
    code = serializers.ChoiceField([code.value for code in admin_alerts.AlertCode])
    urgent = serializers.BooleanField()
    message = serializers.CharField()
    model = serializers.CharField(source="version.model.name", allow_null=True)
    version = serializers.IntegerField(source="version.number", allow_null=True)
    test = serializers.IntegerField(source="test.pk", allow_null=True)
    dataset = serializers.IntegerField(source="dataset.pk", allow_null=True)
    run = serializers.IntegerField(source="run.pk", allow_null=True)


class MonitoringView(GenericViewSet):
    @extend_schema(parameters=[PeriodSerializer], responses=dict)
    def of_model(self, request: Request, name: str) -> Response:
        """Get the monthly use, the drift and the accuracy on confirmed outcomes, across a model's versions.

        Null is “too few to tell”.
        """
        return Response(Monitor.of_model(self._model(name), **PeriodSerializer.read_query(request)).summary())

    @extend_schema(parameters=[PeriodSerializer], responses=dict)
    def of_version(self, request: Request, name: str, number: int) -> Response:
        """Get the same figures as the model's monitoring, for the work-ups of one version."""
        version = versions.find(user=caller(request), model_name=name, number=number)
        return Response(Monitor.of_version(version, **PeriodSerializer.read_query(request)).summary())

    @idempotent(lambda request, pk: Response(DatasetSerializer(get_object_or_404(Dataset, pk=pk)).data, 201))
    @extend_schema(request=None, responses={201: DatasetSerializer})
    def confirmed_cases(self, request: Request, name: str) -> Response:
        """Make a dataset of the work-ups whose outcome has been confirmed."""
        dataset = confirmed_cases.make_dataset(user=caller(request), model=self._model(name))
        return Response(DatasetSerializer(dataset).data, 201)

    @extend_schema(responses=AlertSerializer(many=True), operation_id="attention_list")
    def alerts(self, request: Request) -> Response:
        """List what the overview shows under “Needs attention”, with the urgent first."""
        page = self.paginate_queryset(admin_alerts.alerts(admin_alerts.live_models()))  # type: ignore[arg-type]
        return self.get_paginated_response(AlertSerializer(page, many=True).data)

    def _model(self, name: str) -> DiagnosticModel:
        return get_object_or_404(versions.models_for(caller(self.request)), name=name)
