"""Shows, filters and exports the audit trail."""

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_safe

from predictor.models import AuditEvent, WorkUp
from predictor.services import audit
from predictor.services.upgrades import possible_views
from predictor.services.work_ups import disclosures
from predictor.tables.export import csv_stream
from predictor.web.access import SignedIn
from predictor.web.admin import audit_links
from predictor.web.downloads import streamed_csv_download
from predictor.web.forms import DayField, Form
from predictor.web.pagination import paginate

EVENTS_A_PAGE = 50


class FilterForm(Form):
    actor = forms.CharField(label="User", required=False, max_length=150)
    action = forms.ChoiceField(label="Action", required=False, choices=[("", "Any"), *audit.Action.choices])
    subject = forms.CharField(label="Subject contains", required=False, max_length=200)
    since = DayField("From")
    until = DayField("To")
    work_up = forms.ModelChoiceField(
        WorkUp.objects.all(),
        required=False,
        widget=forms.HiddenInput,
        error_messages={"invalid_choice": "There is no such work-up."},
    )

    def events(self) -> QuerySet[AuditEvent]:
        if not self.is_valid():
            return AuditEvent.objects.none()
        wanted = dict(self.cleaned_data)
        work_up = wanted.pop("work_up")
        of_patient = disclosures.about(work_up) | possible_views.about(work_up) if work_up else Q()
        return audit.events(**wanted).filter(of_patient)


@require_safe
def trail(request: SignedIn) -> HttpResponse:
    return _page(request, FilterForm(request.GET))


@require_GET
def export(request: SignedIn) -> HttpResponseBase:
    form = FilterForm(request.GET)
    if not form.is_valid():
        return _page(request, form)
    rows = audit.export(user=request.user, chosen=form.events())
    return streamed_csv_download(csv_stream(audit.EXPORT_HEADER, rows), "audit-trail")


def _page(request: SignedIn, form: FilterForm) -> HttpResponse:
    events = form.events()
    page = paginate(request, events, EVENTS_A_PAGE)
    context = {"form": form, "page": page, "rows": audit_links.rows(page)}
    if work_up := form.cleaned_data.get("work_up"):
        context |= {"work_up": work_up, "viewers": disclosures.viewers(events)}
    return render(request, "admin/audit.html", context)
