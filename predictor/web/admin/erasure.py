"""Erases a work-up, and lists those that the retention period is about to erase."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from predictor.models import AuditEvent, RecordEntry
from predictor.operations import upgrade_copies
from predictor.services import audit
from predictor.services.lifecycle import erasure, retention
from predictor.services.work_ups import outdated_cases, predictions
from predictor.web.access import SignedIn
from predictor.web.forms import Form, form_page, posted
from predictor.web.pagination import paginate


class ErasureForm(Form):
    understood = forms.BooleanField(
        label="I understand that this cannot be undone",
        error_messages={"required": "Tick the box to erase the work-up."},
    )


@form_page
def erase(request: SignedIn, key: UUID) -> HttpResponse:
    if AuditEvent.objects.filter(audit.naming([key]), action=audit.Action.ERASED).exists():
        context = {"key": key, "datasets": outdated_cases.datasets_holding([key])}
        return render(request, "admin/erased.html", context)
    work_up, form = predictions.view(user=request.user, key=key).work_up, ErasureForm(posted(request))
    if form.is_valid():
        erasure.erase(user=request.user, work_up=work_up)
        return redirect("admin:erase", work_up.pk)
    extent = erasure.extent(work_up)
    audit.listed(request.user, [each.pk for each in extent.others])
    context = {
        "work_up": work_up,
        "form": form,
        "extent": extent,
        "saved_to_record": RecordEntry.objects.filter(link=work_up.pk).exists(),
        "copies_expire_at": max(upgrade_copies.existing().values(), default=None),
    }
    return render(request, "admin/erase.html", context)


@require_safe
def expiring(request: SignedIn) -> HttpResponse:
    soon = retention.due(within=retention.NOTICE).order_by("updated_at")
    context = {
        "page": paginate(request, audit.Listing(request.user, soon)),
        "years": settings.KEEP_YEARS,
        "days": retention.NOTICE.days,
    }
    return render(request, "admin/expiring.html", context)
