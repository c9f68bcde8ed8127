"""Decides which tests and confirmed outcomes count for or against a version.

Evidence belongs to a model, and not to a version's number. Every page, alert and concern asks here.

- Identical versions have the same cases, findings and calibration. They share all their evidence.
- Related versions differ only in their start or calibration. A test of one is no test of another, but a
  failure to rank patients counts against all of them, until a version does better on as much evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from predictor.learning.validation import verdicts
from predictor.learning.validation.report import Evaluation
from predictor.models import ConfirmedOutcome, ExternalTest, Version
from predictor.services.evaluation import external_tests
from predictor.services.evaluation.monitoring import Monitor
from predictor.services.versions import versions


@dataclass(frozen=True)
class Failure:
    """A failure is a failed test, or a failure on confirmed outcomes, that counts against a version."""

    against: Version
    found_in: Version  # the version that was tested or monitored
    test: ExternalTest | None  # None for confirmed outcomes
    reasons: list[str]

    @property
    def predicate(self) -> str:
        """Words the failure so that it can follow the version's name in a sentence."""
        what = (
            f"failed its test on “{self.test.dataset}”" if self.test else "failed on its confirmed outcomes"
        )
        if self.found_in != self.against:
            identical = self.found_in.calibrated_like(self.against)
            relation = "is the same model as" if identical else "has the same cases as"
            what = f"{relation} {name_beside(self.found_in, self.against)}, which {what}"
        return f"{what}. {' '.join(self.reasons)}"

    def __str__(self) -> str:
        return f"It {self.predicate}"


@dataclass
class Evidence:
    """Gathers the evidence on a version. Each property asks the database when it is first read."""

    version: Version

    @cached_property
    def same_cases(self) -> list[Version]:
        """Returns the version itself, and all that are identical or related to it."""
        return versions.with_same_cases(self.version)

    @cached_property
    def identical(self) -> list[Version]:
        """Returns the other versions that are the same model."""
        return [each for each in self.same_cases[1:] if each.calibrated_like(self.version)]

    @cached_property
    def tests(self) -> list[ExternalTest]:
        """Returns the latest standing test of this model on each dataset."""
        own = (test for test in self._standing if test.version.calibrated_like(self.version))
        return list({test.dataset_id: test for test in sorted(own, key=lambda test: test.pk)}.values())

    @cached_property
    def related_tests(self) -> list[ExternalTest]:
        """Returns the standing tests of related versions, on datasets that have not judged this one."""
        judged = {test.dataset_id for test in self.tests if not test.inconclusive}
        others = (test for test in self._standing if not test.version.calibrated_like(self.version))
        return [test for test in others if test.dataset_id not in judged]

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor.of_version(self.version)

    @cached_property
    def failures(self) -> list[Failure]:
        return [*self._failed_tests(), *self._failed_outcomes()]

    @cached_property
    def _standing(self) -> list[ExternalTest]:
        return external_tests.standing(*self.same_cases)

    def _failed_tests(self) -> Iterator[Failure]:
        version = self.version
        failed = {
            test.dataset_id: Failure(version, test.version, test, reasons)
            for test in self.related_tests
            if (reasons := self._inherited_from(test))
        }
        for test in self.tests:
            if test.failures:
                failed[test.dataset_id] = Failure(version, test.version, test, test.failures)
        return iter(failed.values())

    def _inherited_from(self, test: ExternalTest) -> list[str]:
        """Returns the ways in which a related version's test counts against this one."""
        if not test.report or test.inconclusive:
            return []
        # A recalibration to that same dataset was cross-validated on it, and may have mended the ranking.
        recalibrated = test.dataset_id == self.version.calibration_dataset_id
        if recalibrated and not _ranking_failures(self.version.report, test.version):
            return []
        return _ranking_failures(test.report, test.version)

    def _failed_outcomes(self) -> Iterator[Failure]:
        version = self.version
        if self.monitor.failures:
            yield Failure(version, version, None, self.monitor.failures)
            return
        related = {each.pk: each for each in self.same_cases if not each.calibrated_like(version)}
        confirmed = ConfirmedOutcome.objects.counted().filter(version__in=related)
        with_outcomes = confirmed.values_list("version", flat=True).distinct()
        own = self.monitor.confirmed_count if self.monitor.report else 0
        for other in map(related.__getitem__, with_outcomes):
            monitor = Monitor.of_version(other)
            outweighed = monitor.confirmed_count <= own
            if not outweighed and monitor.report and (reasons := _ranking_failures(monitor.report, other)):
                yield Failure(version, other, None, reasons)
                return


def name_beside(other: Version, version: Version) -> str:
    """Names another version on a page about `version`. Its model is named only if that differs."""
    return f"version {other.number}" if other.model_id == version.model_id else str(other)


def _ranking_failures(report: Evaluation, validated: Version) -> list[str]:
    return verdicts.ranking_failures(report, validated.report["metrics"]["auc"])
