from functools import cached_property

import numpy as np
from django.db import models

from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import CoronaryOutcome, Outcome
from predictor.clinical.finding import Finding, StoredFinding
from predictor.clinical.known import stored_finding


class DescribedCases(models.Model):
    """Holds the summary of a dataset's or a version's cases, which outlasts their withdrawal."""

    coronary = models.BooleanField(default=False)
    outcome_name = models.CharField(max_length=100, blank=True)
    counts = models.JSONField(default=list)  # [class, cases] pairs, in the classes' order
    columns: "models.JSONField[list[StoredFinding], list[StoredFinding]]" = models.JSONField(default=list)
    # By finding, the number of cases without it.
    missing: "models.JSONField[dict[str, int], dict[str, int]]" = models.JSONField(default=dict)

    class Meta:
        abstract = True

    def describe(self, cases: Cases) -> None:
        self.counts = [[name, int((cases.outcomes == at).sum())] for at, name in enumerate(cases.classes)]
        self.columns = [finding.to_json() for finding in cases.findings]
        self.missing = dict(zip(cases.names, np.isnan(cases.values).sum(axis=0).tolist(), strict=True))

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(self.counts)

    @property
    def rows(self) -> int:
        return sum(self.class_counts.values())

    @property
    def features(self) -> list[str]:
        return [column["name"] for column in self.columns]

    @cached_property
    def outcome(self) -> Outcome:
        return (CoronaryOutcome if self.coronary else Outcome)(self.outcome_name, tuple(self.class_counts))

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(map(stored_finding, self.columns))
