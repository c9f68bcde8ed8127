"""Every address here is for admins alone: the guard is put on once, at the end."""

from django.urls import path

from predictor.web.access import View, admin_only
from predictor.web.admin import (
    audit,
    datasets,
    evidence_downloads,
    external_tests,
    models,
    monitoring,
    overview,
    recalibration,
    runs,
    teams,
    users,
)

MODEL = "models/<slug:model>/"
VERSION = f"{MODEL}versions/<int:number>/"

_ROUTES: dict[str, tuple[str, View]] = {
    "overview": ("", overview.overview),
    "datasets": ("datasets/", datasets.index),
    "upload": ("datasets/upload/", datasets.upload),
    "dataset": ("datasets/<int:pk>/", datasets.detail),
    "discard": ("datasets/<int:pk>/discard/", datasets.discard),
    "withdraw": ("datasets/<int:pk>/withdraw/", datasets.withdraw),
    "dataset_cases": ("datasets/<int:pk>/cases.csv", evidence_downloads.cases),
    "runs": ("runs/", runs.index),
    "train": ("runs/new/", runs.new),
    "run": ("runs/<int:pk>/", runs.detail),
    "cancel": ("runs/<int:pk>/cancel/", runs.cancel),
    "run_chart": ("runs/<int:pk>/<slug:name>.svg", runs.chart),
    "models": ("models/", models.index),
    "model": (MODEL, models.detail),
    "confirmed_cases": (f"{MODEL}confirmed-cases/", monitoring.make_dataset),
    "model_monitoring": (f"{MODEL}monitoring/", monitoring.dashboard),
    "model_monitoring_chart": (f"{MODEL}monitoring/<slug:name>.svg", monitoring.chart),
    "retire": (f"{MODEL}retire/", models.retire),
    "version": (VERSION, models.version),
    "recalibrate": (f"{VERSION}recalibrate/", recalibration.recalibrate),
    "report": (f"{VERSION}report/", evidence_downloads.report),
    "test": (f"{VERSION}tests/", external_tests.start),
    "test_result": (f"{VERSION}tests/<int:pk>/", external_tests.result),
    "test_scores": (f"{VERSION}tests/<int:pk>/scores.csv", evidence_downloads.scores),
    "test_chart": (f"{VERSION}tests/<int:pk>/<slug:name>.svg", external_tests.chart),
    "monitoring": (f"{VERSION}monitoring/", monitoring.dashboard),
    "monitoring_chart": (f"{VERSION}monitoring/<slug:name>.svg", monitoring.chart),
    "users": ("users/", users.index),
    "add_user": ("users/new/", users.add),
    "user": ("users/<int:pk>/", users.detail),
    "set_active": ("users/<int:pk>/active/", users.set_active),
    "reset_password": ("users/<int:pk>/password/", users.reset_password),
    "issue_token": ("users/<int:pk>/tokens/", users.issue_token),
    "revoke_token": ("users/<int:pk>/tokens/<slug:prefix>/revoke/", users.revoke_token),
    "change_role": ("users/<int:pk>/role/", users.change_role),
    "lift_lockout": ("users/<int:pk>/lockout/", users.lift_lockout),
    "unlink": ("users/<int:pk>/identities/<int:identity>/unlink/", users.unlink),
    "teams": ("teams/", teams.index),
    "team": ("teams/<int:pk>/", teams.detail),
    "change_team": ("teams/<int:pk>/change/", teams.change),
    "remove_member": ("teams/<int:pk>/members/<int:member>/remove/", teams.remove_member),
    "audit": ("audit/", audit.trail),
    "audit_export": ("audit/export/", audit.export),
}

app_name = "admin"
urlpatterns = [path(route, admin_only(view), name=name) for name, (route, view) in _ROUTES.items()]
