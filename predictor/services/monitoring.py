"""How a version is used, whether its patients resemble its training cases, and how right it has been."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from django.db.models import Count, Max, Min
from django.utils import timezone

from predictor.clinical.cases import Cases, Floats
from predictor.clinical.finding import Finding
from predictor.learning.validation.evaluation import Scored, evaluate
from predictor.learning.validation.intervals import wilson
from predictor.models import ConfirmedOutcome, Version
from predictor.services import serving

# Missing findings and drift are about the patients of late, which also bounds the work.
RECENT = 2000
MOST_COMPARED = 20_000  # of the training cases
FEWEST_TO_TELL = 30
FEWEST_OF_A_CLASS = 5
MOST_PERIODS = 30
# The usual reading of the population stability index: below 0.1 little has changed, above 0.25 much.
DRIFT_EDGES = {"stable": 0.1, "some": 0.25, "marked": np.inf}


def overview(version: Version) -> dict[str, Any]:
    """A figure with too few patients behind it is None."""
    made = version.predictions.order_by()
    by_diagnosis = dict(made.values_list("diagnosis").annotate(count=Count("*")))
    total = sum(by_diagnosis.values())
    recent = list(made.order_by("-created_at").values_list("findings", flat=True)[:RECENT])
    stored = None if version.withdrawn else serving.load(version).stored.classifier.cases.values
    if stored is not None:
        stored = stored[:: len(stored) // MOST_COMPARED + 1]
    findings = []
    for position, finding in enumerate(version.findings):
        codes = np.array([finding.encode(given[finding.name]) for given in recent if finding.name in given])
        findings.append(
            {
                "finding": finding.name,
                "missing": _share(len(recent) - len(codes), len(recent)),
                "missing_in_training": version.missing[finding.name] / version.rows,
                "drift": None if stored is None else _drift(finding, stored[:, position], codes),
            }
        )
    return {
        "assessments": total,
        "recent": len(recent),
        "use": _use(version),
        "diagnoses": [
            {"diagnosis": name, **_share(by_diagnosis.get(name, 0), total)}
            for name in version.outcome.diagnoses
        ],
        "findings": findings,
        **_accuracy(version),
    }


def _share(count: int, total: int) -> dict[str, Any]:
    if total < FEWEST_TO_TELL:
        return {"count": count, "share": None, "interval": None}
    return {
        "count": count,
        "share": count / total,
        "interval": list(map(float, wilson(count, total))),
    }


def _use(version: Version) -> list[dict[str, Any]]:
    """Assessments in each of up to MOST_PERIODS equal runs of days."""
    made = version.predictions.order_by()
    span = made.aggregate(first=Min("created_at"), last=Max("created_at"))
    if span["first"] is None:
        return []
    first = timezone.localtime(span["first"]).replace(hour=0, minute=0, second=0, microsecond=0)
    days = (timezone.localdate(span["last"]) - first.date()).days + 1
    length = -(-days // MOST_PERIODS)
    starts = [first + timedelta(days=day) for day in range(0, days, length)]
    return [
        {
            "since": start.date(),
            "days": length,
            "count": made.filter(
                created_at__gte=start, created_at__lt=start + timedelta(days=length)
            ).count(),
        }
        for start in starts
    ]


def _drift(finding: Finding, training: Floats, seen: Floats) -> dict[str, Any] | None:
    """The population stability index, over a category's options or a number's training quintiles."""
    training = training[~np.isnan(training)]
    if min(len(training), len(seen)) < FEWEST_TO_TELL:
        return None
    edges: Sequence[float] | Floats = (
        range(len(finding.options) - 1)
        if finding.options
        else np.unique(np.quantile(training, [0.2, 0.4, 0.6, 0.8]))
    )
    bins = len(edges) + 1
    before, now = (
        (np.bincount(np.searchsorted(edges, codes), minlength=bins) + 0.5) / (len(codes) + bins / 2)
        for codes in (training, seen)
    )
    # Two samples of one population already differ by this much, on average.
    chance = (bins - 1) * (1 / len(training) + 1 / len(seen))
    index = max(float(((now - before) * np.log(now / before)).sum()) - chance, 0)
    return {"index": index, "level": next(level for level, edge in DRIFT_EDGES.items() if index < edge)}


def _accuracy(version: Version) -> dict[str, Any]:
    classes = version.outcome.classes
    confirmed = ConfirmedOutcome.objects.filter(prediction__version=version, outcome__in=classes)
    rows = list(confirmed.values_list("outcome", "prediction__answer__probabilities"))
    commonest = Counter(outcome for outcome, _ in rows).most_common(2)
    report = None
    if len(rows) >= FEWEST_TO_TELL and len(commonest) == 2 and commonest[1][1] >= FEWEST_OF_A_CLASS:
        outcomes = np.array([classes.index(outcome) for outcome, _ in rows])
        given = np.array([[probabilities[name] for name in classes] for _, probabilities in rows])
        report = evaluate(Scored(Cases((), np.empty((len(rows), 0)), classes, outcomes), given, (), None))
    return {"confirmed": len(rows), "report": report}
