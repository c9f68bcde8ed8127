"""The admin's front page."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from predictor import jobs
from predictor.services import attention, training
from predictor.services.attention import Alert, Code
from predictor.web.access import SignedIn
from predictor.web.facts import figures

RUNS_SHOWN = 5
# The words on each alert's button, and the page that it leads to.
REMEDIES = {
    Code.OUT_OF_SERVICE: ("See the model", "model"),
    Code.CANNOT_BE_OPENED: ("Choose a version", "model"),
    Code.FAILED_TEST: ("See the test", "test_result"),
    Code.FAILED_MONITORING: ("See the outcomes", "monitoring"),
    Code.DRIFT: ("See the drift", "model_monitoring"),
    Code.HIDDEN_COLUMNS: ("Look at them", "dataset"),
    Code.NEEDS_REVIEW: ("Review it", "dataset"),
    Code.UPLOAD_REFUSED: ("See why", "dataset"),
    Code.NOT_LIVE: ("Decide", "version"),
    Code.RUN_FAILED: ("See why", "run"),
}


@require_safe
def overview(request: SignedIn) -> HttpResponse:
    live = attention.live_models()
    context = {
        "live": [(each, figures.headline(each.version.report)) for each in live],
        "workers": len(jobs.live_workers()),
        "alerts": [(alert, *_remedy(alert)) for alert in attention.alerts(live)],
        "runs": training.runs().defer("version__report")[:RUNS_SHOWN],
    }
    return render(request, "admin/overview.html", context)


def _remedy(alert: Alert) -> tuple[str, str]:
    if alert.code not in REMEDIES:
        return "", ""
    words, page = REMEDIES[alert.code]
    address: list[object] = []
    if alert.version:
        address = [alert.version.model.name, *([] if page.startswith("model") else [alert.version.number])]
    if subject := alert.test or alert.dataset or alert.run:
        address.append(subject.pk)
    return words, reverse(f"admin:{page}", args=address)
