"""Routes the admin's pages. `_page` restricts each of them to admins."""

from django.urls import URLPattern, path

from predictor.web.access import View, admin_only
from predictor.web.admin import (
    audit,
    clinic_audit,
    datasets,
    erasure,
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


def _page(name: str, route: str, view: View) -> URLPattern:
    return path(route, admin_only(view), name=name)


app_name = "admin"
urlpatterns = [
    _page("overview", "", overview.overview),
    _page("datasets", "datasets/", datasets.index),
    _page("upload", "datasets/upload/", datasets.upload),
    _page("dataset", "datasets/<int:pk>/", datasets.detail),
    _page("discard", "datasets/<int:pk>/discard/", datasets.discard),
    _page("withdraw", "datasets/<int:pk>/withdraw/", datasets.withdraw),
    _page("dataset_cases", "datasets/<int:pk>/cases.csv", evidence_downloads.cases),
    _page("runs", "runs/", runs.index),
    _page("train", "runs/new/", runs.new),
    _page("run", "runs/<int:pk>/", runs.detail),
    _page("cancel", "runs/<int:pk>/cancel/", runs.cancel),
    _page("run_chart", "runs/<int:pk>/<slug:name>.svg", runs.chart),
    _page("models", "models/", models.index),
    _page("model", MODEL, models.detail),
    _page("confirmed_cases", f"{MODEL}confirmed-cases/", monitoring.make_dataset),
    _page("model_monitoring", f"{MODEL}monitoring/", monitoring.dashboard),
    _page("model_monitoring_chart", f"{MODEL}monitoring/<slug:name>.svg", monitoring.chart),
    _page("retire", f"{MODEL}retire/", models.retire),
    _page("version", VERSION, models.version),
    _page("recalibrate", f"{VERSION}recalibrate/", recalibration.recalibrate),
    _page("report", f"{VERSION}report/", evidence_downloads.report),
    _page("test", f"{VERSION}tests/", external_tests.start),
    _page("test_result", f"{VERSION}tests/<int:pk>/", external_tests.result),
    _page("test_scores", f"{VERSION}tests/<int:pk>/scores.csv", evidence_downloads.scores),
    _page("test_chart", f"{VERSION}tests/<int:pk>/<slug:name>.svg", external_tests.chart),
    _page("monitoring", f"{VERSION}monitoring/", monitoring.dashboard),
    _page("monitoring_chart", f"{VERSION}monitoring/<slug:name>.svg", monitoring.chart),
    _page("users", "users/", users.index),
    _page("add_user", "users/new/", users.add),
    _page("user", "users/<int:pk>/", users.detail),
    _page("set_active", "users/<int:pk>/active/", users.set_active),
    _page("reset_password", "users/<int:pk>/password/", users.reset_password),
    _page("issue_token", "users/<int:pk>/tokens/", users.issue_token),
    _page("revoke_token", "users/<int:pk>/tokens/<slug:prefix>/revoke/", users.revoke_token),
    _page("change_name", "users/<int:pk>/name/", users.change_name),
    _page("change_role", "users/<int:pk>/role/", users.change_role),
    _page("lift_lockout", "users/<int:pk>/lockout/", users.lift_lockout),
    _page("unlink", "users/<int:pk>/identities/<int:identity>/unlink/", users.unlink),
    _page("teams", "teams/", teams.index),
    _page("team", "teams/<int:pk>/", teams.detail),
    _page("change_team", "teams/<int:pk>/change/", teams.change),
    _page("remove_member", "teams/<int:pk>/members/<int:member>/remove/", teams.remove_member),
    _page("clinic_audit", "clinic-audit/", clinic_audit.page),
    _page("clinic_audit_csv", "clinic-audit/figures.csv", clinic_audit.download),
    _page("expiring", "work-ups/expiring/", erasure.expiring),
    _page("erase", "work-ups/<uuid:key>/erase/", erasure.erase),
    _page("audit", "audit/", audit.trail),
    _page("audit_export", "audit/export/", audit.export),
]
