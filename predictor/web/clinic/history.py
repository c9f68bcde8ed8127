"""Past assessments.

A search is posted, and then answered at an ordinary address, so that Back and paging work. The address holds
a random ticket in place of the patient's reference, which stays in the session.
"""

import secrets
from collections.abc import Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from predictor.services import predictions
from predictor.web.access import SignedIn
from predictor.web.clinic.live_models import live_models
from predictor.web.forms import DayField, Form, form_page
from predictor.web.pagination import paginate

SEARCHES_KEPT = 20


class HistoryFilter(Form):
    reference = forms.CharField(label="Patient reference", required=False, max_length=100)
    since = DayField("From")
    until = DayField("To")

    def __init__(self, data: Mapping[str, Any], diagnoses: Mapping[str, str]) -> None:
        super().__init__(data)
        choices = [("", "Any"), *diagnoses.items()]
        self.fields["diagnosis"] = forms.ChoiceField(label="Diagnosis", required=False, choices=choices)

    def clean_until(self) -> object:
        since, until = self.cleaned_data.get("since"), self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError("Must not be before the first day.")
        return until


@form_page
def history(request: SignedIn) -> HttpResponse:
    outcomes = [model.live_version.outcome for model in live_models(request.user) if model.live_version]
    diagnoses = {name: outcome.words(name) for outcome in outcomes for name in outcome.diagnoses}
    searches = request.session.get("searches", {})
    if request.method == "POST":
        form = HistoryFilter(request.POST, diagnoses)
        if form.is_valid():
            query = {name: value for name, value in form.cleaned_data.items() if value}
            if reference := query.pop("reference", ""):
                query["search"] = ticket = secrets.token_hex(6)
                request.session["searches"] = dict([*searches.items(), (ticket, reference)][-SEARCHES_KEPT:])
            return redirect(reverse("history", query=query))
    else:
        if "search" in request.GET and request.GET["search"] not in searches:
            messages.warning(request, "That search has expired, so every assessment is listed. Search again.")
            return redirect("history")
        reference = searches.get(request.GET.get("search"), "")
        form = HistoryFilter(request.GET.dict() | {"reference": reference}, diagnoses)
    context: dict[str, Any] = {"form": form, "filtered": form.has_changed()}
    if form.is_valid():
        context["page"] = paginate(request, predictions.history(user=request.user, **form.cleaned_data))
    return render(request, "clinic/history.html", context)
