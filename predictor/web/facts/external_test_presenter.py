"""Puts a test on another dataset into words."""

from dataclasses import dataclass
from functools import cached_property

from predictor.models import ExternalTest, Version
from predictor.services.evaluation import evidence
from predictor.web.facts.evaluation_presenter import EvaluationPresenter
from predictor.web.facts.figures import Cell


@dataclass
class ExternalTestPresenter:
    """Presents a test on a page about a version, which need not be the one that was tested."""

    test: ExternalTest
    page_of: Version | None = None

    @property
    def whose(self) -> str:
        """Says which version was tested, and how it stands to the page's. It is empty if they are one."""
        tested, version = self.test.version, self.page_of
        if not version or tested == version:
            return ""
        if tested.calibrated_like(version):
            relation = "which is the same model"
        else:
            relation = (
                "before recalibration" if tested == version.recalibrated_from else "calibrated otherwise"
            )
        return f"{evidence.name_beside(tested, version)}, {relation}"

    @cached_property
    def evaluation(self) -> EvaluationPresenter | None:
        report = self.test.report
        return EvaluationPresenter(report, self.test.version, beside_validation=True) if report else None

    @property
    def judged(self) -> bool:
        """Says whether the test's figures may stand by themselves, as a measure of the version."""
        return bool(self.evaluation) and not self.test.inconclusive and not self.test.taken_down_at

    @property
    def state(self) -> Cell | None:
        if self.test.taken_down_at:
            return Cell("Taken down", self.test.take_down_reason, "warning")
        if self.test.failures:
            return Cell("Failed", " ".join(self.test.failures), "danger")
        reasons = " ".join(self.test.inconclusive)
        return Cell("Could not judge", reasons, "warning") if reasons else None

    @property
    def left_out(self) -> str:
        test = self.test
        reasons = {
            "that it was trained on": test.trained_on,
            "that it could not score, or is not meant for": test.unscorable,
        }
        counted = [f"{count:,} {reason}" for reason, count in reasons.items() if count]
        said = [f"Left out: {' and '.join(counted)}."] if counted else []
        if not test.overlap_known:
            which = "more" if test.trained_on else "any"
            said.append(
                f"Whether it was trained on {which} of them cannot be told. If so, these figures flatter it."
            )
        return " ".join(said) or "None left out: it was trained on none of them."
