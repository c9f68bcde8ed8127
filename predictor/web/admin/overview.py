"""The overview is the admin's front page, with the alerts and the models in service."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from predictor import jobs
from predictor.services.lifecycle import activation, admin_alerts, training
from predictor.services.lifecycle.admin_alerts import Alert, AlertCode
from predictor.web.access import SignedIn
from predictor.web.facts import figures

RUNS_SHOWN = 5
# The words on each alert's button, and the page that it leads to.
REMEDIES = {
    AlertCode.OUT_OF_SERVICE: ("See the model", "model"),
    AlertCode.CANNOT_BE_OPENED: ("Choose a version", "model"),
    AlertCode.FAILED_TEST: ("See the test", "test_result"),
    AlertCode.FAILED_MONITORING: ("See the outcomes", "monitoring"),
    AlertCode.DRIFT: ("See the drift", "model_monitoring"),
    AlertCode.TEST_AGAIN: ("See the version", "version"),
    AlertCode.NOT_RECALIBRATED: ("See the version", "version"),
    AlertCode.LACKS_CHAIN: ("See the version", "version"),
    AlertCode.OUTDATED_CASES: ("See the dataset", "dataset"),
    AlertCode.ABOUT_TO_ERASE: ("See which", "expiring"),
    AlertCode.HIDDEN_COLUMNS: ("Look at them", "dataset"),
    AlertCode.NEEDS_REVIEW: ("Review it", "dataset"),
    AlertCode.UPLOAD_REFUSED: ("See why", "dataset"),
    AlertCode.NOT_LIVE: ("Decide", "version"),
    AlertCode.RUN_FAILED: ("See why", "run"),
}


@require_safe
def overview(request: SignedIn) -> HttpResponse:
    live = admin_alerts.live_models()
    context = {
        "live": [(each, figures.headline(each.version.report)) for each in live],
        "retired": activation.retirements(),
        "workers": len(jobs.live_workers()),
        "alerts": [(alert, *_remedy(alert)) for alert in admin_alerts.alerts(live)],
        "runs": training.runs().defer("version__report")[:RUNS_SHOWN],
    }
    return render(request, "admin/overview.html", context)


def _remedy(alert: Alert) -> tuple[str, str]:
    if alert.code not in REMEDIES:
        return "", ""
    words, page = REMEDIES[alert.code]
    address: list[object] = []
    if alert.version and page != "dataset":
        address = [alert.version.model.name, *([] if page.startswith("model") else [alert.version.number])]
    if subject := alert.test or alert.dataset or alert.run:
        address.append(subject.pk)
    return words, reverse(f"admin:{page}", args=address)
