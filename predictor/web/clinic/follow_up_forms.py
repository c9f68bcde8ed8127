"""Defines the forms for a work-up's results, its plan and its closing."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict

from predictor.clinical import cad_rads
from predictor.clinical.plans import OTHER, PLANS
from predictor.models import Result, WorkUp
from predictor.models.plan import LONGEST_NOTE
from predictor.models.result import Method
from predictor.models.work_up import CLOSING_REASONS
from predictor.services.work_ups import results
from predictor.services.work_ups.conclusions import Conclusion
from predictor.web.clinic.work_up_forms import radios
from predictor.web.forms import DayField, Form, hinted

# The plans that are offered to every coronary patient. Any other is offered where it is the advice.
USUAL_PLANS = (
    *("no_test", "treat_and_review", "calcium_or_ct", "ct_angiography", "stress_imaging"),
    *("invasive_angiography", "emergency", OTHER),
)


class RemovalForm(Form):
    """Carries the ids of the results that its user was shown, which are the only ones that it may end."""

    shown = forms.RegexField(r"^[0-9]{1,18}( [0-9]{1,18})*$", required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, shown: Iterable[Result]) -> None:
        super().__init__(data, initial={"shown": " ".join(str(each.pk) for each in shown)})

    @property
    def seen(self) -> list[int]:
        return [int(each) for each in self.cleaned_data["shown"].split()]

    def show(self, result: Result) -> None:
        """Notes that the page now shows this result, so that sending the form again overwrites it."""
        self.data = {**dict(self.data.items()), "shown": str(result.pk)}


class ResultForm(RemovalForm):
    def __init__(self, data: QueryDict | None, work_up: WorkUp, method: str) -> None:
        self._work_up, self._method = work_up, method
        own = [each for each in work_up.results.in_force() if each.method == method]
        super().__init__(data, own)
        if own:
            self.initial.update(showed=own[0].cad_rads or own[0].outcome, performed_on=own[0].performed_on)
        outcome = work_up.version.outcome
        choices: dict[str, str] = {name: name for name in outcome.classes}
        if method == Method.INVASIVE:
            choices = {
                "present": hinted("Obstructive disease", "More than 50% narrowing of a major artery"),
                "absent": "No obstructive disease",
            }
        elif method:
            choices = {
                grade: hinted(cad_rads.label(grade), each.meaning.capitalize())
                for grade, each in cad_rads.GRADES.items()
            }
            choices |= {
                "present": "Obstructive disease, not graded",
                "absent": "No obstructive disease, not graded",
            }
        label = "What did it show?" if method else outcome.name
        self.fields["showed"] = radios(label, choices, "Choose the result.", inline=False)
        self.fields["performed_on"] = DayField(
            "Date of the test" if method else "Date (optional)",
            error_messages={"required": "Enter the date of the test."},
        )
        self.fields["performed_on"].required = bool(method)

    @property
    def answers(self) -> dict[str, Any]:
        """Returns the arguments for `results.record`."""
        showed = self.cleaned_data["showed"]
        graded = self._method == Method.CT and showed in cad_rads.GRADES
        return {
            "confirmed_by": self._method,
            "cad_rads" if graded else "outcome": showed,
            "performed_on": self.cleaned_data["performed_on"],
        }

    @property
    def in_words(self) -> str:
        said = {name: self.answers.get(name, "") for name in ("cad_rads", "outcome")}
        return results.in_words(Result(work_up=self._work_up, method=self._method, **said))


class DecisionForm(Form):
    """Carries the revision of the work-up that its page showed, so that nobody acts on a stale page."""

    revision = forms.IntegerField(widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, work_up: WorkUp) -> None:
        super().__init__(data, initial={"revision": work_up.revision})
        self._revision = work_up.revision

    def clean(self) -> None:
        # If the form is shown again, it is beside the work-up as it stands now.
        self.data = {**dict(self.data.items()), "revision": self._revision}


class PlanForm(DecisionForm):
    def __init__(self, data: QueryDict | None, work_up: WorkUp) -> None:
        super().__init__(data, work_up)
        advised = Conclusion.of(work_up).advised_codes
        offered = {*USUAL_PLANS, *advised}
        choices = {
            code: hinted(PLANS[code].label, "The advice" if code in advised else "")
            for code in work_up.version.outcome.plans
            if code in offered
        }
        self.fields["code"] = radios("What did you decide?", choices, "Choose a plan.", inline=False)
        self.fields["due"] = DayField(
            "Due by (optional)", help_text="After this day the worklist shows it as overdue."
        )
        self.fields["note"] = forms.CharField(
            label="Note (optional)",
            help_text="It goes into the letter, but not onto the patient's sheet.",
            required=False,
            max_length=LONGEST_NOTE,
            widget=forms.Textarea({"rows": 3}),
        )


class ClosingForm(DecisionForm):
    reason = radios("Why is it ending?", [(each, each.label) for each in CLOSING_REASONS], "Choose a reason.")
