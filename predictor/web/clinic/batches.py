"""Scoring a file of patients."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from predictor import tables
from predictor.services import batches
from predictor.web.access import SignedIn
from predictor.web.clinic.live_models import chosen_model, live_models
from predictor.web.downloads import csv_download
from predictor.web.forms import Form, form_page, posted
from predictor.web.pagination import paginate
from predictor.web.progress import render_job
from predictor.web.refusals import shown_on


class BatchForm(Form):
    file = forms.FileField(
        label="File of patients",
        help_text="CSV, Excel or OpenDocument, with a header and then a row for each patient.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
    )


@form_page
def upload(request: SignedIn) -> HttpResponse:
    if not (live := live_models(request.user)):
        return render(request, "clinic/no_model.html")
    model = chosen_model(request, live)
    form = BatchForm(posted(request), request.FILES or None)
    if form.is_valid():
        with shown_on(form):
            submitted = batches.submit(user=request.user, model=model, file=form.cleaned_data["file"])
            if not submitted.job.error:
                return redirect("batch", submitted.pk)
            form.add_error("file", submitted.job.error)
    context = {
        "form": form,
        "version": model.version,
        "live_models": live,
        "page": paginate(request, batches.own(request.user)),
        "kept_hours": f"{settings.KEEP_UPLOADS.total_seconds() / 3600:g}",
    }
    return render(request, "clinic/batches.html", context)


@require_safe
def batch(request: SignedIn, key: UUID) -> HttpResponse:
    found = batches.find(user=request.user, key=key)
    context = {"batch": found, "erased_at": found.job.created_at + settings.KEEP_UPLOADS}
    if found.summary:
        context["scored"] = found.summary["rows"] - found.summary["unscored"]
    return render_job(request, found.job, "clinic/batch.html", context)


@require_safe
def download(request: SignedIn, key: UUID) -> HttpResponse:
    found = batches.find(user=request.user, key=key)
    return csv_download(batches.download(user=request.user, batch=found), "heartdss-results.csv")


@require_safe
def template(request: SignedIn) -> HttpResponse:
    return csv_download(tables.template(), "heartdss-template.csv")
