"""Serves the clinic audit, as a page and as a CSV file."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from predictor.services.work_ups import clinic_audit
from predictor.web.access import SignedIn
from predictor.web.admin.monitoring import PeriodForm
from predictor.web.downloads import csv_download
from predictor.web.pagination import paginate
from predictor.web.refusals import shown_on


@require_safe
def page(request: SignedIn, *, as_csv: bool = False) -> HttpResponse:
    form = PeriodForm(request.GET)
    context: dict[str, object] = {"form": form}
    if form.is_valid():
        with shown_on(form):
            audit = clinic_audit.figures(**form.cleaned_data)
            if as_csv:
                return csv_download(clinic_audit.as_csv(audit), "clinic-audit.csv")
            context |= {"audit": audit, "page": paginate(request, audit["months"])}
    return render(request, "admin/clinic_audit.html", context)


def download(request: SignedIn) -> HttpResponse:
    return page(request, as_csv=True)
