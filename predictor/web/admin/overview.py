"""The admin's front page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, F, OuterRef
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_safe

from predictor import jobs
from predictor.models import Dataset, TrainingRun, Version
from predictor.models.job import Status
from predictor.services import monitoring, training, uploads, versions
from predictor.services.errors import Unavailable
from predictor.tables.problems import listed
from predictor.web.access import SignedIn
from predictor.web.facts import figures

RUNS_SHOWN = 5
RECENT = timedelta(days=14)  # a failure or a version that is left alone for this long has been decided on


@dataclass(frozen=True)
class Matter:
    text: str
    action: str = ""
    url: str = ""
    urgent: bool = False


class Live:
    """A live version, with what its monitoring shows."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.headline = figures.headline(version.report)
        self.seen, self.fault = {}, ""
        try:
            self.seen = monitoring.overview(version)
        except Unavailable as error:
            self.fault = str(error)

    @property
    def confirmed(self) -> str:
        report = self.seen["report"]
        return f"AUC {figures.figure(report, 'auc').text} on them" if report else figures.TOO_FEW.lower()

    def matters(self) -> Iterator[Matter]:
        version, seen = self.version, self.seen
        if self.fault:
            yield Matter(
                self.fault, "Choose a version", reverse("admin:model", args=[version.model.name]), True
            )
            return
        dashboard = reverse("admin:monitoring", args=[version.model.name, version.number])
        parts = zip(version.findings, seen["findings"], strict=True)
        if drifted := [each.label for each, part in parts if (part["drift"] or {}).get("level") == "marked"]:
            text = f"The patients of {version} differ markedly from its training data in {listed(drifted)}."
            yield Matter(text, "See the drift", dashboard)
        now = seen["report"] and seen["report"]["intervals"]["auc"]
        if now and (before := version.report["intervals"]["auc"]) and now[1] < before[0]:
            auc = figures.figure(seen["report"], "auc").text
            text = f"On confirmed outcomes, {version} does worse than in its validation: its AUC is {auc}."
            yield Matter(text, "See the outcomes", dashboard, urgent=True)


@require_safe
def overview(request: SignedIn) -> HttpResponse:
    live = [Live(model.live_version) for model in versions.models_for(request.user) if model.live_version]
    workers = len(jobs.live_workers())
    context = {
        "live": live,
        "workers": workers,
        "matters": sorted(_matters(live, workers), key=lambda matter: not matter.urgent),
        "runs": training.runs().defer("version__report")[:RUNS_SHOWN],
    }
    return render(request, "admin/overview.html", context)


def _matters(live: Sequence[Live], workers: int) -> Iterator[Matter]:
    if not workers:
        text = (
            "No worker is running. Assessments go on, but training and large files wait. Tell your IT staff."
        )
        yield Matter(text, urgent=True)
    for each in live:
        yield from each.matters()
    for dataset in uploads.listed().filter(confirmed_at=None).defer("reading", "answers", "request"):
        url = reverse("admin:dataset", args=[dataset.pk])
        if dataset.status == Dataset.Status.NEEDS_REVIEW:
            yield Matter(f"“{dataset}” is waiting for your review.", "Review it", url)
        elif dataset.status == Dataset.Status.REFUSED:
            yield Matter(f"“{dataset}” could not be read.", "See why", url)
    since = timezone.now() - RECENT
    newest = Version.objects.filter(number=F("model__latest_number"), created_at__gt=since)
    for version in newest.filter(activations=None, stored__isnull=False).select_related("model"):
        url = reverse("admin:version", args=[version.model.name, version.number])
        yield Matter(
            f"Version {version.number} of {version.model} is trained, and is not live.", "Decide", url
        )
    later = TrainingRun.objects.filter(model=OuterRef("model"), pk__gt=OuterRef("pk"))
    failed = TrainingRun.objects.filter(~Exists(later), job__status=Status.FAILED, job__finished_at__gt=since)
    for run in failed.select_related("model"):
        yield Matter(
            f"The last training run of {run.model} failed.", "See why", reverse("admin:run", args=[run.pk])
        )
