"""Presents a row of the worklist: the patient's conclusion, next step and due date."""

from django.utils import timezone

from predictor.clinical.investigations import SIGNS
from predictor.clinical.next_step import NEXT_STEPS
from predictor.clinical.plans import PLANS
from predictor.models import WorkUp
from predictor.services.work_ups.conclusions import Conclusion


class WorklistRow:
    def __init__(self, work_up: WorkUp) -> None:
        self.work_up, self.conclusion = work_up, Conclusion.of(work_up)
        self.overdue = bool(work_up.due and work_up.due < timezone.localdate())
        self.next_step, self.next_step_source = self._next_step()

    @property
    def detail(self) -> str:
        """Gives the calcium score and abnormal tests if coronary, and otherwise what was estimated."""
        latest = self.work_up.latest
        if not latest.advice:
            return latest.version.outcome.name
        abnormal = latest.answer["decision"]["abnormal"] if latest.answer["decision"] else []
        tests = [SIGNS[code].words for code in abnormal if code != "calcium_score"]
        if isinstance(score := latest.findings.get("calcium_score"), int | float):
            tests.insert(0, f"calcium score {score:,g}")
        listed = "; ".join(tests)
        return listed[:1].upper() + listed[1:]

    def _next_step(self) -> tuple[str, str]:
        """Words the closing, the plan or the advice, whichever holds now, and says where it came from."""
        work_up, code = self.work_up, self.conclusion.code
        advice = NEXT_STEPS[code].label if code else ""
        if work_up.closed:
            reason = work_up.get_closed_display()
            return (reason, "Closed") if work_up.is_finished else (advice, "A result came after closing")
        if plan := work_up.plan_in_force:
            return PLANS[plan.code].label, "Planned"
        if work_up.plan:
            return advice, "Needs a new plan"
        return advice, "Advised, with no plan yet" if advice else "No plan yet"
