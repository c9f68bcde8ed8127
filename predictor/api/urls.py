from django.urls import include, path, re_path
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view, permission_classes, throttle_classes
from rest_framework.permissions import IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from predictor.api import docs
from predictor.api.access import PerUserRate
from predictor.api.activation import VersionActions
from predictor.api.batches import Batches
from predictor.api.clinic_audit import ClinicAuditView
from predictor.api.datasets import Datasets, OneDataset
from predictor.api.external_tests import DatasetCases, ExternalTests
from predictor.api.models import Models
from predictor.api.monitoring import MonitoringView
from predictor.api.predictions import Predictions, Scoring, WorkUpExport, WorkUps
from predictor.api.training_runs import TrainingRuns
from predictor.services.errors import NotFound


@extend_schema(exclude=True)
@api_view(["GET", "POST", "PUT", "PATCH", "DELETE"])
@permission_classes([IsAuthenticated])
@throttle_classes([PerUserRate])  # the address is what is wrong, whatever its query
def unknown(request: Request) -> Response:
    raise NotFound("There is nothing at this address. Addresses end with a slash.")


VERSION = "models/<slug:name>/versions/<int:number>/"

v1 = [
    path("predictions/", Predictions.as_view({"get": "list", "post": "create"})),
    path("predictions/batch/", Scoring.as_view({"post": "batch"})),
    path("predictions/export/", WorkUpExport.as_view({"get": "export"})),
    path("predictions/search/", Predictions.as_view({"post": "search"})),
    path("predictions/<uuid:id>/", Predictions.as_view({"get": "retrieve", "delete": "destroy"})),
    path("predictions/<uuid:id>/amend/", Predictions.as_view({"post": "amend"})),
    path("predictions/<uuid:id>/note/", Predictions.as_view({"get": "note"})),
    path("predictions/<uuid:id>/patient-sheet/", Predictions.as_view({"get": "patient_sheet"})),
    path("predictions/<uuid:id>/outcome/", WorkUps.as_view({"put": "outcome", "delete": "remove_outcome"})),
    path("predictions/<uuid:id>/plan/", WorkUps.as_view({"put": "plan"})),
    path("predictions/<uuid:id>/close/", WorkUps.as_view({"post": "close", "delete": "reopen"})),
    path("predictions/<uuid:id>/merge/", WorkUps.as_view({"post": "merge"})),
    path("predictions/<uuid:id>/reference/", WorkUps.as_view({"put": "reference"})),
    path("predictions/<uuid:id>/void/", WorkUps.as_view({"post": "void", "delete": "reinstate"})),
    path("batches/", Batches.as_view({"post": "create"})),
    path("batches/<uuid:id>/", Batches.as_view({"get": "retrieve", "delete": "destroy"})),
    path("batches/<uuid:id>/results/", Batches.as_view({"get": "results"})),
    path("datasets/", Datasets.as_view({"get": "list", "post": "create"})),
    path("datasets/template/", Datasets.as_view({"get": "template"})),
    path("datasets/<int:id>/", OneDataset.as_view({"get": "retrieve", "delete": "destroy"})),
    path("datasets/<int:id>/answers/", OneDataset.as_view({"put": "answer"})),
    path("datasets/<int:id>/cases/", DatasetCases.as_view({"get": "retrieve"})),
    path("datasets/<int:id>/confirm/", OneDataset.as_view({"post": "confirm"})),
    path("training-runs/", TrainingRuns.as_view({"get": "list", "post": "create"})),
    path("training-runs/<int:id>/", TrainingRuns.as_view({"get": "retrieve"})),
    path("training-runs/<int:id>/cancel/", TrainingRuns.as_view({"post": "cancel"})),
    path("models/", Models.as_view({"get": "list"})),
    path("models/<slug:name>/", Models.as_view({"get": "retrieve"})),
    path("models/<slug:name>/confirmed-cases/", MonitoringView.as_view({"post": "confirmed_cases"})),
    path("models/<slug:name>/monitoring/", MonitoringView.as_view({"get": "of_model"})),
    path("models/<slug:name>/versions/", Models.as_view({"get": "versions"})),
    path(VERSION, Models.as_view({"get": "version"})),
    path("models/<slug:name>/retire/", VersionActions.as_view({"post": "retire"})),
    path(f"{VERSION}activate/", VersionActions.as_view({"post": "activate"})),
    path(f"{VERSION}recalibrate/", VersionActions.as_view({"post": "recalibrate"})),
    path(f"{VERSION}monitoring/", MonitoringView.as_view({"get": "of_version"})),
    path(f"{VERSION}tests/", ExternalTests.as_view({"post": "create"})),
    path(f"{VERSION}tests/<int:id>/", ExternalTests.as_view({"get": "retrieve"})),
    path(f"{VERSION}tests/<int:id>/scores/", ExternalTests.as_view({"get": "scores"})),
    path(f"{VERSION}tests/<int:id>/take-down/", ExternalTests.as_view({"post": "take_down"})),
    path("clinic-audit/", ClinicAuditView.as_view({"get": "retrieve"})),
    path("attention/", MonitoringView.as_view({"get": "alerts"})),
    path("schema/", docs.schema, name="api_schema"),
    re_path("", unknown),
]

urlpatterns = [path("v1/", include(v1)), path("docs/", docs.page, name="api_docs")]
