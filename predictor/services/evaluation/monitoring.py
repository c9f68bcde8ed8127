"""Monitoring measures how a model is used, whether its patients have drifted, and how right it has been.

Everything counts work-ups, by the day that each began. Examples and void work-ups never count. A work-up that
two versions assessed counts once for each, and its outcome only for the one that it is judged against.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self, TypeVar

import numpy as np
import orjson
from django.db.models import Case, Count, OuterRef, Q, QuerySet, Subquery, TextField, When
from django.db.models.functions import Cast
from django.utils import timezone

from predictor.clinical import guideline
from predictor.clinical.cases import Cases, Floats, Ints, recoded
from predictor.clinical.finding import Finding, InvalidValue, Value
from predictor.clinical.known import KNOWN
from predictor.learning.validation import auc, drift, evaluation, metrics, verdicts
from predictor.learning.validation.intervals import UNDEFINED, share
from predictor.learning.validation.report import Evaluation
from predictor.models import ConfirmedOutcome, Dataset, DiagnosticModel, Prediction, Version, WorkUp
from predictor.models.work_up import WorkUpStatus
from predictor.services import date_ranges
from predictor.services.datasets import datasets
from predictor.services.date_ranges import between, rows_by_range
from predictor.services.errors import Invalid
from predictor.services.evaluation.monitoring_types import FindingInUse, Monitoring, MonthOfUse, Share
from predictor.services.versions import serving, versions

# Whatever needs the patients' findings is about this many of the latest, which bounds the work.
RECENT = 2000
MOST_COMPARED = 20_000  # of the training cases

Row = TypeVar("Row", WorkUp, ConfirmedOutcome)


class AmendedElsewhere(NamedTuple):
    """Holds a work-up as a monitored version last assessed it, before another amended it."""

    began: datetime
    status: str
    version: int  # an id
    diagnosis: str
    findings: str  # JSON


@dataclass
class Monitor:
    """Monitors some versions of a model. Each property asks the database only when it is first read."""

    version: Version  # whose findings, training cases and validation the patients are set beside
    numbers: Mapping[int, int]  # of the versions whose work-ups count, by id
    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise Invalid("Must not be before the first day.", field="until")

    @classmethod
    def of_version(cls, version: Version, since: date | None = None, until: date | None = None) -> Self:
        """Monitors a version together with any that are identical to it."""
        return cls(version, {each.pk: each.number for each in versions.identical_to(version)}, since, until)

    @classmethod
    def of_model(cls, model: DiagnosticModel, since: date | None = None, until: date | None = None) -> Self:
        """Monitors all of a model's versions, beside the live one or else the one that was live last."""
        return cls(model.current_version, dict(model.versions.values_list("pk", "number")), since, until)

    def summary(self) -> Monitoring:
        given = sum((Counter(period["diagnoses"]) for period in self.periods), Counter[str]())
        total = sum(period["count"] for period in self.periods)
        return {
            "since": self.since,
            "until": self.until,
            "versions": sorted({number for period in self.periods for number in period["versions"]}),
            "assessments": total,
            "use": self.periods,
            "diagnoses": [
                {"diagnosis": name, **_share(given[name], total)} for name in self.version.outcome.diagnoses
            ],
            "recent": len(self._recent),
            "findings": self.findings,
            "confirmed": sum(period["confirmed"] for period in self.periods),
            "untested": self._untested_count(),
            "reference_datasets": [dataset.pk for dataset in self.reference_datasets],
            "report": self.report,
            "failures": self.failures,
        }

    @cached_property
    def work_up_count(self) -> int:
        return self._work_ups.filter(self._in_period("created_at")).count() + len(self._amended_elsewhere)

    @cached_property
    def confirmed_count(self) -> int:
        return self._outcomes.filter(self._in_period("assessed_at")).count()

    @cached_property
    def periods(self) -> list[MonthOfUse]:
        """Returns the figures of every month from the first work-up's to the last one's."""
        outcome, months = self.version.outcome, self._months()
        if not months:
            return []
        given = (Count("version", filter=Q(diagnosis=name)) for name in outcome.diagnoses)
        # Grouping by diagnosis as well would make the database sort the rows.
        use = self._work_ups.values_list("version").annotate(**{f"n{at}": n for at, n in enumerate(given)})
        confirmed = self._outcomes.values_list(*self._positions, "probability")
        return [
            self._period(
                *month,
                self._diagnoses_given(month, by_version),
                np.fromiter(chain.from_iterable(outcomes), float).reshape(-1, 3),
            )
            for month, by_version, outcomes in zip(
                months,
                rows_by_range(use, "created_at", months),
                rows_by_range(confirmed, "assessed_at", months),
                strict=True,
            )
        ]

    @cached_property
    def reference_datasets(self) -> list[Dataset]:
        """Returns the datasets that the version was last fitted to. Drift is measured from them."""
        fitted_to = self.version.calibration_dataset
        return [fitted_to] if fitted_to else list(self.version.datasets.order_by("pk").defer("reading"))

    @cached_property
    def findings(self) -> list[FindingInUse]:
        version, seen = self.version, self._recent
        moved: Sequence[drift.Drift | None] = [None] * len(version.findings)
        if not version.withdrawn and not any(each.withdrawn_at for each in self.reference_datasets):
            reference = self._reference_patients()
            moved = drift.measure(version.findings, reference[:: len(reference) // MOST_COMPARED + 1], seen)
        return [
            {
                "finding": finding.name,
                "missing": _share(missing, len(seen)),
                "missing_in_training": version.missing[finding.name] / version.rows,
                "drift": found,
            }
            for finding, missing, found in zip(
                version.findings, np.isnan(seen).sum(axis=0).tolist(), moved, strict=True
            )
        ]

    @property
    def report(self) -> Evaluation | None:
        """Returns the evaluation of the confirmed outcomes, or None while either outcome has too few."""
        report = self._evaluation
        return None if not report or verdicts.too_few_patients(report) else report

    @cached_property
    def failures(self) -> list[str]:
        """Returns each way in which it clearly failed, even if nobody has had the outcome."""
        report = self._evaluation
        return verdicts.failures(report, self.version.report["metrics"]["auc"]) if report else []

    @cached_property
    def _evaluation(self) -> Evaluation | None:
        """Judges what clinicians were told before they knew each outcome."""
        version, classes = self.version, self.version.outcome.classes
        # Of two classes, the outcome's own short row tells both probabilities.
        given = "probability" if len(classes) == 2 else "prediction__answer__probabilities"
        latest = self._latest_first(self._outcomes, "assessed_at")
        rows = latest.values_list(*self._positions, given, _as_text("prediction__findings"))[:RECENT]
        if not rows:
            return None
        outcomes, diagnoses, probabilities, patients = zip(*rows, strict=True)
        # The subgroups and the guideline read known findings, whether or not the version uses them.
        others = sorted(set(guideline.INPUTS) - set(version.features))
        findings = (*version.findings, *(KNOWN[name] for name in others))
        cases = Cases(findings, _codes(findings, patients), classes, np.array(outcomes))
        by_class = (
            self._both_probabilities(np.array(diagnoses), np.array(probabilities))
            if len(classes) == 2
            else np.array([[each.get(name, 0) for name in classes] for each in probabilities])
        )
        bands = np.array(diagnoses) if version.coronary else None
        # Where only the latest outcomes are judged, the untested are counted over the same days.
        began = latest.values_list("assessed_at", flat=True)[RECENT - 1] if len(rows) == RECENT else None
        scored = evaluation.Scored(cases, version.findings, by_class, bands)
        return evaluation.evaluate(scored, self._untested_count(began))

    def _untested_count(self, began: datetime | None = None) -> int:
        """Counts the period's work-ups that have no outcome, from the moment `began` if that is given."""
        untested = self._work_ups.filter(self._in_period("created_at"), status=WorkUpStatus.OPEN)
        amended = sum(
            each.status == WorkUpStatus.OPEN and each.began >= (began or each.began)
            for each in self._amended_elsewhere
        )
        return (untested.filter(created_at__gte=began) if began else untested).count() + amended

    def _reference_patients(self) -> Floats:
        """Returns the reference datasets' patients. The untested count too, as they do among work-ups."""
        version = self.version
        own = serving.load(version).stored.classifier.cases.values  # this also notices a damaged version
        if not version.calibration_dataset_id and not any(each.untested for each in self.reference_datasets):
            return own
        cases = datasets.combined(self.reference_datasets)
        return recoded(np.vstack([cases.values, cases.untested]), cases.findings, version.findings)

    @cached_property
    def _recent(self) -> Floats:
        latest = self._latest_first(self._work_ups, "created_at")
        stored = list(latest.values_list(_as_text("latest__findings"), flat=True)[:RECENT])
        return _codes(
            self.version.findings, [*stored, *(each.findings for each in self._amended_elsewhere)][:RECENT]
        )

    @cached_property
    def _amended_elsewhere(self) -> list[AmendedElsewhere]:
        """Returns the work-ups that these versions assessed, and that another has since amended."""
        since = Version.objects.filter(pk__in=self.numbers).order_by("created_at").values("created_at")[:1]
        others = Version.objects.filter(model=self.version.model_id).exclude(pk__in=self.numbers)
        if not (other_keys := list(others.values_list("pk", flat=True))):
            return []
        amended = WorkUp.objects.counted().filter(
            self._in_period("created_at"),
            version__in=other_keys,
            assessment_count__gt=1,
            updated_at__gte=Subquery(since),
        )
        ours = Prediction.objects.filter(work_up__in=amended, version__in=self.numbers).order_by("created_at")
        columns = "work_up__created_at", "work_up__status", "version", "diagnosis", _as_text("findings")
        return list(
            {key: AmendedElsewhere(*row) for key, *row in ours.values_list("work_up", *columns)}.values()
        )

    @cached_property
    def _work_ups(self) -> QuerySet[WorkUp]:
        return WorkUp.objects.counted().filter(version__in=self.numbers).order_by()

    @cached_property
    def _outcomes(self) -> QuerySet[ConfirmedOutcome]:
        classes = self.version.outcome.classes
        return ConfirmedOutcome.objects.counted().filter(version__in=self.numbers, outcome__in=classes)

    @property
    def _positions(self) -> tuple[Case, Case]:
        """Builds SQL for an outcome and its diagnosis as numbers, which are quicker to fetch than names."""
        outcome = self.version.outcome
        return _position("outcome", outcome.classes), _position("diagnosis", outcome.diagnoses)

    def _in_period(self, field: str) -> Q:
        return between(field, self.since, self.until)

    def _latest_first(self, rows: QuerySet[Row], field: str) -> QuerySet[Row]:
        """Orders the period's rows, and bounds them to about RECENT so that SQLite need not sort all."""
        rows = rows.filter(self._in_period(field)).order_by(f"-{field}")
        furthest_back = Subquery(rows.filter(version=OuterRef("pk")).values(field)[RECENT - 1 : RECENT])
        by_version = Version.objects.filter(pk__in=self.numbers).values_list(furthest_back, flat=True)
        first = max(filter(None, by_version), default=None)
        return rows.filter(**{f"{field}__gte": first}) if first else rows

    def _diagnoses_given(
        self, month: tuple[date, date], by_version: Iterable[Sequence[int]]
    ) -> dict[int, Counter[str]]:
        """Counts a month's diagnoses by version number. Each row has a version's id, and then its counts."""
        given: dict[int, Counter[str]] = defaultdict(Counter)
        for pk, *counts in by_version:
            given[self.numbers[pk]].update(dict(zip(self.version.outcome.diagnoses, counts, strict=True)))
        for each in self._amended_elsewhere:
            if month[0] <= timezone.localdate(each.began) <= month[1]:
                given[self.numbers[each.version]][each.diagnosis] += 1
        return given

    def _months(self) -> list[tuple[date, date]]:
        # Asked version by version, each end is one look into the index.
        own = (
            self._work_ups.filter(self._in_period("created_at"))
            .filter(version=OuterRef("pk"))
            .values("created_at")
        )
        ends = Version.objects.filter(pk__in=self.numbers).values_list(
            Subquery(own.order_by("created_at")[:1]), Subquery(own.order_by("-created_at")[:1])
        )
        moments = [*chain.from_iterable(ends), *(each.began for each in self._amended_elsewhere)]
        days = [timezone.localdate(moment) for moment in moments if moment]
        if not days:
            return []
        first, last = min(days).replace(day=1), date_ranges.last_of_month(max(days))
        return date_ranges.months(max(first, self.since or first), min(last, self.until or last))

    def _period(
        self,
        first: date,
        last: date,
        given: Mapping[int, Counter[str]],
        confirmed: Floats,
    ) -> MonthOfUse:
        """Works out one month's figures. `given` counts each diagnosis, by version number.

        `confirmed` has a row for each outcome: its position, that of the diagnosis, and the probability.
        """
        outcome = self.version.outcome
        diagnosed = {name: sum(counts[name] for counts in given.values()) for name in outcome.diagnoses}
        period: MonthOfUse = {
            "since": first,
            "until": last,
            "days": (last - first).days + 1,
            "count": sum(diagnosed.values()),
            "versions": sorted(given),
            "diagnoses": diagnosed,
            "confirmed": len(confirmed),
            "auc": None,
            "auc_interval": None,
            "rates": None,
            "ruled_out": None,
        }
        if len(confirmed) and len(outcome.classes) == 2:
            outcomes, diagnoses = confirmed[:, :2].astype(np.int64).T
            probabilities = self._both_probabilities(diagnoses, confirmed[:, 2])
            if len(outcomes) >= verdicts.FEWEST_TO_TELL:
                period["rates"] = metrics.rates(outcomes, probabilities)
            if verdicts.enough_patients(np.bincount(outcomes)):
                period["auc"], period["auc_interval"] = auc.estimate(outcomes, probabilities)
            if outcome.coronary:
                period["ruled_out"] = evaluation.ruled_out(outcomes == 1, diagnoses)
        return period

    def _both_probabilities(self, diagnoses: Ints, risks: Floats) -> Floats:
        """Returns both classes' probabilities. The stored one is of disease, or of the diagnosis."""
        outcome = self.version.outcome
        reported = np.array([outcome.reported_class(each) for each in outcome.diagnoses])
        risks = np.where((reported == outcome.classes[1])[diagnoses], risks, 1 - risks)
        return np.column_stack([1 - risks, risks])


def _share(count: int, total: int) -> Share:
    value, interval = share(count, total) if total >= verdicts.FEWEST_TO_TELL else UNDEFINED
    return {"count": count, "share": value, "interval": interval}


def _position(field: str, among: Sequence[str]) -> Case:
    """Builds SQL for a field's position in a list. It gives -1 for a name that only another version has."""
    return Case(*(When(Q((field, name)), then=at) for at, name in enumerate(among)), default=-1)


def _as_text(json_field: str) -> Cast:
    """Fetches JSON as text for orjson, which reads it several times as fast as Django's decoder."""
    return Cast(json_field, TextField())


def _codes(findings: Sequence[Finding], stored: Sequence[str]) -> Floats:
    """Builds a table of codes, patient by finding, from each patient's findings in JSON."""
    patients: list[dict[str, Value]] = list(map(orjson.loads, stored))
    codes, recorded = np.full((len(patients), len(findings)), np.nan), set[str]().union(*patients)
    for position, finding in enumerate(findings):
        if finding.name in recorded:
            values = [patient.get(finding.name) for patient in patients]
            by_value = {value: _code(finding, value) for value in set(values)}
            codes[:, position] = [by_value[value] for value in values]
    return codes


def _code(finding: Finding, value: Value) -> float:
    try:
        return finding.encode(value)
    except InvalidValue:  # an option that only another version has
        return np.nan
