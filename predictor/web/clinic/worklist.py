"""Serves the worklist, which has a row for each patient, with those who need attention first.

A search is posted, and then answered at an ordinary address, so that Back and paging work. The address holds
a random ticket in place of the patient's reference, which stays in the session.
"""

import secrets
from collections.abc import Mapping

from django import forms
from django.contrib import messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from predictor.clinical import references
from predictor.models import User, WorkUp
from predictor.services import audit
from predictor.services.versions import versions
from predictor.services.work_ups import work_up_export
from predictor.services.work_ups.worklist import Stage, Whose, matching, rows
from predictor.web.access import SignedIn, admin_only
from predictor.web.clinic.worklist_presenter import WorklistRow
from predictor.web.downloads import streamed_csv_download
from predictor.web.forms import DayField, Form, form_page, set_choices
from predictor.web.pagination import paginate

SEARCHES_KEPT = 20


class WorklistFilter(Form):
    reference = forms.CharField(label="Patient reference", required=False, max_length=references.LONGEST)
    whose = forms.ChoiceField(
        label="Whose", required=False, choices={"": "Anyone's", Whose.MINE: "Mine", Whose.TEAM: "My team's"}
    )
    stage = forms.ChoiceField(
        label="Show",
        required=False,
        choices={
            "": "All",
            Stage.NEEDS_ATTENTION: "Needs attention",
            Stage.OPEN: "Open",
            Stage.CLOSED: "Closed",
        },
    )
    diagnosis = forms.ChoiceField(label="Latest estimate", required=False)
    since = DayField("From")
    until = DayField("To")
    awaiting_outcome = forms.BooleanField(label="Awaiting an outcome", required=False)
    unsettled = forms.BooleanField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Mapping[str, object], user: User) -> None:
        super().__init__(data)
        self._user = user
        models = versions.models_for(user).defer("live_version__report", "live_version__columns")
        shown = [model.current_version for model in models]
        diagnoses = {name: each.outcome.words(name) for each in shown for name in each.outcome.diagnoses}
        set_choices(self, "diagnosis", {"": "Any", **diagnoses})

    def clean_until(self) -> object:
        since, until = self.cleaned_data.get("since"), self.cleaned_data["until"]
        if since and until and until < since:
            raise forms.ValidationError("Must not be before the first day.")
        return until

    def work_ups(self) -> QuerySet[WorkUp]:
        filters = dict(self.cleaned_data)
        whole = {name: filters.pop(name) for name in ("reference", "whose", "awaiting_outcome")}
        return rows(matching(user=self._user, **whole), **filters)


@form_page
def worklist(request: SignedIn) -> HttpResponse:
    searches = request.session.get("searches", {})
    if request.method == "POST":
        form = WorklistFilter(request.POST, request.user)
        if form.is_valid():
            query = {name: value for name, value in form.cleaned_data.items() if value}
            if reference := query.pop("reference", ""):
                query["search"] = ticket = secrets.token_hex(6)
                request.session["searches"] = dict([*searches.items(), (ticket, reference)][-SEARCHES_KEPT:])
            return redirect(reverse("history", query=query))
    else:
        if "search" in request.GET and request.GET["search"] not in searches:
            messages.warning(request, "That search has expired, so every patient is listed. Search again.")
            return redirect("history")
        reference = searches.get(request.GET.get("search"), "")
        form = WorklistFilter(request.GET.dict() | {"reference": reference}, request.user)
    context: dict[str, object] = {"form": form, "filtered": form.has_changed()}
    if form.is_valid():
        version = Prefetch("latest__version", versions.without_reports())
        found = form.work_ups().prefetch_related(version, "user", "team", "confirmed", "plan")
        context["page"] = page = paginate(request, audit.Listing(request.user, found))
        context["rows"] = list(map(WorklistRow, page))
        context["to_settle"] = rows(matching(user=request.user), unsettled=True).count()
    return render(request, "work_ups/worklist.html", context)


@admin_only
@require_safe
def export(request: SignedIn) -> StreamingHttpResponse:
    return streamed_csv_download(work_up_export.as_csv(user=request.user), "work-ups")
