"""One assessment: its result, all its neighbours, and its confirmed outcome."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from predictor.clinical.diagnosis import Outcome
from predictor.services import outcomes, predictions
from predictor.web.access import SignedIn
from predictor.web.clinic.linked import linked_assessments
from predictor.web.clinic.neighbours_presenter import NeighboursPresenter
from predictor.web.clinic.result_presenter import ResultPresenter
from predictor.web.forms import Form, form_page, posted
from predictor.web.refusals import shown_on


class OutcomeForm(Form):
    def __init__(self, data: QueryDict | None, outcome: Outcome, confirmed: str | None) -> None:
        super().__init__(data)
        self.fields["outcome"] = forms.ChoiceField(
            label="What did angiography show?" if outcome.coronary else outcome.name,
            help_text="Disease is more than 50% narrowing of a major artery." if outcome.coronary else "",
            choices=[(name, outcome.words(name)) for name in outcome.classes],
            initial=confirmed,
            widget=forms.RadioSelect({"class": "inline"}),
            error_messages=dict.fromkeys(["required", "invalid_choice"], "Choose the confirmed outcome."),
        )


@form_page
def result(request: SignedIn, key: UUID) -> HttpResponse:
    prediction = predictions.view(user=request.user, key=key)
    if "remove" in request.POST:
        outcomes.remove(user=request.user, prediction=prediction)
        messages.success(request, "The outcome is removed.")
        return redirect("result", key)
    form = OutcomeForm(posted(request), prediction.version.outcome, getattr(prediction, "confirmed", None))
    if form.is_valid():
        with shown_on(form):
            outcomes.record(user=request.user, prediction=prediction, outcome=form.cleaned_data["outcome"])
            messages.success(request, "The outcome is recorded.")
            return redirect("result", key)
    linked = linked_assessments(request.user, prediction)
    chain = {each.prediction.pk: each.prediction for each in linked}
    shown = ResultPresenter(prediction)
    context = {
        "prediction": prediction,
        "version": prediction.version,
        "result": shown,
        "neighbours": NeighboursPresenter(shown, in_full=False),
        "linked": linked,
        "amended": prediction.previous_id and chain.get(prediction.previous_id),
        "form": form,
    }
    return render(request, "clinic/result.html", context)


@require_safe
def cases(request: SignedIn, key: UUID) -> HttpResponse:
    prediction = predictions.view(user=request.user, key=key)
    neighbours = NeighboursPresenter(ResultPresenter(prediction), in_full=True)
    return render(request, "clinic/cases.html", {"prediction": prediction, "neighbours": neighbours})
