"""A test on another dataset, in words."""

from dataclasses import dataclass
from functools import cached_property

from predictor.models import ExternalTest
from predictor.web.facts.evaluation_presenter import EvaluationPresenter
from predictor.web.facts.figures import Cell


@dataclass
class ExternalTestPresenter:
    test: ExternalTest

    @cached_property
    def evaluation(self) -> EvaluationPresenter | None:
        report = self.test.report
        return EvaluationPresenter(report, self.test.version, beside_validation=True) if report else None

    @property
    def judged(self) -> bool:
        """Whether its figures may stand by themselves, as a measure of the version."""
        return bool(self.evaluation) and not self.test.inconclusive and not self.test.taken_down_at

    @property
    def state(self) -> Cell | None:
        if self.test.taken_down_at:
            return Cell("Taken down", self.test.take_down_reason, "warning")
        if self.test.inconclusive:
            return Cell("Could not judge", " ".join(self.test.inconclusive), "warning")
        return Cell("Failed", " ".join(self.test.failures), "danger") if self.test.failures else None

    @property
    def left_out(self) -> str:
        test = self.test
        reasons = {"that it was trained on": test.trained_on, "with none of its findings": test.unscorable}
        counted = [f"{count:,} {reason}" for reason, count in reasons.items() if count]
        said = [f"Left out: {' and '.join(counted)}."] if counted else []
        if not test.overlap_known:
            which = "more" if test.trained_on else "any"
            said.append(
                f"Whether it was trained on {which} of them cannot be told. If so, these figures flatter it."
            )
        return " ".join(said) or "None left out: it was trained on none of them."
