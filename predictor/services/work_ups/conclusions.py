"""Chooses an assessment's headline: its work-up's angiogram or recorded outcome, or else its own result.

Pages, lists, documents, cards and REST all take their headline and next step from here. Nothing is decided:
progress.py stored the angiogram's conclusion, and the assessment stored its own.
"""

from typing import Annotated, TypedDict

from predictor.clinical import angiograms, next_step
from predictor.clinical.next_step import Advice
from predictor.models import Prediction, WorkUp
from predictor.models.work_up import WorkUpStatus

_GRAVE = ("emergency", "obstructive", "severe", "confirmed")


class ConclusionSummary(TypedDict):
    headline: str
    advice: Annotated[Advice | None, "Null for an outcome other than coronary disease."]


class Conclusion:
    def __init__(self, assessment: Prediction) -> None:
        self.assessment = assessment
        work_up = assessment.work_up
        stored = work_up.angiogram_conclusion
        self.kind = stored["kind"] if stored else ""  # a key of `angiograms.KINDS`, or else "outcome"
        self.label, self.headline = angiograms.KINDS.get(self.kind, (assessment.label, assessment.headline))
        if not stored and work_up.status != WorkUpStatus.OPEN and hasattr(work_up, "confirmed"):
            recorded = work_up.confirmed.outcome
            self.kind, self.label = "outcome", f"Confirmed: {recorded}"
            self.headline = f"{assessment.version.outcome.name}: {recorded} (confirmed)"
        self.advice = stored["advice"] if stored else assessment.advice
        self.prompts = stored["prompts"] if stored else assessment.prompts
        self.alternative = stored["alternative"] if stored else None
        self.code = (self.advice and self.advice["code"]) or ""
        self.urgency = (self.advice and self.advice["urgency"]) or ""

    @classmethod
    def of(cls, work_up: WorkUp) -> "Conclusion":
        """Returns the work-up's conclusion as it stands now."""
        work_up.latest.work_up = work_up
        return cls(work_up.latest)

    @property
    def estimate_stands(self) -> bool:
        """Says whether the assessment's number is still the best answer that there is."""
        return self.kind in ("", "not_diagnostic") and self.assessment.estimate_applies

    @property
    def tone(self) -> str:
        """Returns the colour of the conclusion, where it has a `kind`."""
        return "danger" if self.kind in _GRAVE else "warning" if self.kind == "not_diagnostic" else "info"

    @property
    def instruction(self) -> str:
        return next_step.instruction(self.advice)

    @property
    def further_lines(self) -> list[str]:
        return [next_step.PROMPTS[code] for code in self.prompts]

    @property
    def advised_codes(self) -> list[str]:
        """Returns the code of the advice, and of any alternative that it offers."""
        return [code for code in (self.code, self.alternative) if code]

    @property
    def summary(self) -> ConclusionSummary:
        return {"headline": self.headline, "advice": self.advice}
