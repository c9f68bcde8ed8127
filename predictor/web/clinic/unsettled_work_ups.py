"""Serves the page that settles or splits a work-up which an earlier release left in doubt."""

from collections.abc import Sequence
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from predictor.clinical.finding import Value
from predictor.models import WorkUp
from predictor.models.work_up import Unsettled
from predictor.services.upgrades import unsettled_work_ups
from predictor.services.upgrades.unsettled_work_ups import OutcomeGoes
from predictor.services.work_ups import predictions, results, work_ups
from predictor.web.access import SignedIn
from predictor.web.clinic.work_up_forms import radios
from predictor.web.clinic.work_up_presenter import FindingWords, HistoryEntry, history_of
from predictor.web.forms import Form, form_page, hinted
from predictor.web.idempotency import idempotent
from predictor.web.refusals import shown_on


class AsShownForm(Form):
    """Refuses its choices if the work-up has changed since they were shown."""

    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, history: Sequence[HistoryEntry], prefix: str) -> None:
        shown = f"{len(history)} {history[-1].assessment.pk}"
        self._stale = data is not None and data.get(f"{prefix}-shown") != shown
        if self._stale:
            data = QueryDict(mutable=True)
            data[f"{prefix}-shown"] = shown
        super().__init__(data, initial={"shown": shown}, prefix=prefix)

    def clean(self) -> None:
        if self._stale:
            raise forms.ValidationError("This work-up changed while the page was open. Look at it again.")


class SettleForm(AsShownForm):
    def __init__(self, data: QueryDict | None, work_up: WorkUp, history: Sequence[HistoryEntry]) -> None:
        super().__init__(data, history, "settle")
        self._work_up, self._disputed = work_up, unsettled_work_ups.disputed(work_up)
        if work_up.unsettled == Unsettled.REFERENCES:
            entered = unsettled_work_ups.references_of([step.assessment for step in history]).values()
            choices = {each: each for each in entered}
            self.fields["reference"] = radios("The right reference", choices, "Choose the right one.")
        words = FindingWords(work_up, self._disputed)
        for name, values in self._disputed.items():
            self.fields[f"findings.{name}"] = radios(
                words.label(name),
                [(at, words.value(name, value)) for at, value in enumerate(values)],
                "Choose the right value.",
                help_text="The branches disagree.",
            )

    @property
    def reference(self) -> str:
        return self.cleaned_data.get("reference", self._work_up.reference)

    @property
    def chosen(self) -> dict[str, Value]:
        return {
            name: each[int(self.cleaned_data[f"findings.{name}"])] for name, each in self._disputed.items()
        }


class SplitForm(AsShownForm):
    def __init__(self, data: QueryDict | None, history: Sequence[HistoryEntry], outcome: str) -> None:
        super().__init__(data, history, "split")
        self.fields["moved"] = forms.TypedMultipleChoiceField(
            label="Which are another patient's?",
            choices=[
                (step.assessment.pk, hinted(f"Assessment {step.number}", step.assessment.reference))
                for step in history[1:]
            ],
            coerce=UUID,
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Choose at least one."},
        )
        if outcome:
            whose = {
                OutcomeGoes.STAYS: "The patient of assessment 1",
                OutcomeGoes.MOVES: "The other patient",
                OutcomeGoes.NOWHERE: "Not known: remove it",
            }
            self.fields["outcome_goes"] = radios(
                "Whose is the outcome?", whose, "Say whose it is.", inline=False, help_text=f"{outcome}."
            )


@form_page
@idempotent
def settle(request: SignedIn, key: UUID) -> HttpResponse:
    user, work_up = request.user, predictions.view(user=request.user, key=key).work_up
    if not work_up.unsettled:
        messages.info(request, "This work-up is settled.")
        return redirect("result", work_up.latest_id)
    history = history_of(work_up)
    one = SettleForm(request.POST if "settle" in request.POST else None, work_up, history)
    outcome = "; ".join(map(results.in_words, work_up.results.in_force()))
    two = SplitForm(request.POST if "split" in request.POST else None, history, outcome)
    if one.is_valid():
        with shown_on(one):
            settled = unsettled_work_ups.settle(
                user=user, work_up=work_up, reference=one.reference, chosen=one.chosen
            )
            messages.success(request, "The work-up is settled.")
            return redirect("result", settled.latest_id)
    if two.is_valid():
        with shown_on(two):
            moved, goes = two.cleaned_data["moved"], two.cleaned_data.get("outcome_goes", "")
            other = unsettled_work_ups.split(user=user, work_up=work_up, moved=moved, outcome_goes=goes)
            messages.success(
                request,
                "This patient now has a work-up of their own. Check its findings, since some may have been "
                "carried over from the first patient.",
            )
            return redirect("result", other.latest_id)
    why = work_ups.UNSETTLED[Unsettled(work_up.unsettled)]
    context = {"work_up": work_up, "why": why, "steps": history, "settle_form": one, "split_form": two}
    return render(request, "work_ups/settle.html", context)
