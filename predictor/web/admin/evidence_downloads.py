"""Gives an analyst a version's report, a test's scores and a dataset's cases."""

from importlib.metadata import version as release_of

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from predictor.clinical.diagnosis import BAND_EDGES
from predictor.learning.validation import verdicts
from predictor.models import Dataset
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.evaluation import case_exports, comparisons, external_tests
from predictor.services.evaluation.monitoring import Monitor
from predictor.services.lifecycle import activation
from predictor.services.versions import versions
from predictor.web.access import SignedIn
from predictor.web.admin.external_tests import find as find_test
from predictor.web.admin.monitoring_presenter import MonitoringPresenter
from predictor.web.downloads import csv_download
from predictor.web.facts.presenter import FactsPresenter


@require_safe
def report(request: SignedIn, model: str, number: int) -> HttpResponse:
    """Gives the validation report, as one HTML file that needs no other, and holds no patient's row."""
    version = versions.find(user=request.user, model_name=model, number=number)
    facts = FactsPresenter(version)
    context = {
        "version": version,
        "facts": facts,
        "taken_down": external_tests.of(*facts.evidence.same_cases).exclude(taken_down_at=None),
        "comparisons": comparisons.stored(version),
        "warnings": list(dict.fromkeys([*facts.warnings, *activation.concerns(version)])),
        "own_use": MonitoringPresenter(facts.evidence.monitor),
        "model_use": MonitoringPresenter(Monitor.of_model(version.model)),
        "tolerances": {"auc": verdicts.AUC_TOLERANCE, "points": round(100 * verdicts.RATE_TOLERANCE)},
        "most_missed": f"{BAND_EDGES[0]:.0%}",
        "release": release_of("heartdss"),
    }
    response = render(request, "report/report.html", context)
    response["Content-Disposition"] = (
        f'attachment; filename="{version.model.name}-version-{number}-report.html"'
    )
    audit.record(request.user, Action.REPORT_DOWNLOADED, version)
    return response


@require_safe
def scores(request: SignedIn, model: str, number: int, pk: int) -> HttpResponse:
    content = case_exports.test_scores(user=request.user, test=find_test(request, model, number, pk))
    return csv_download(b"".join(content), f"test-{pk}-scores.csv")


@require_safe
def cases(request: SignedIn, pk: int) -> HttpResponse:
    content = case_exports.dataset_cases(user=request.user, dataset=get_object_or_404(Dataset, pk=pk))
    return csv_download(b"".join(content), f"dataset-{pk}-cases.csv")
