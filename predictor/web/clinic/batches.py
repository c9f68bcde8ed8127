"""Serves the pages that score a file of patients."""

from contextlib import suppress
from typing import Any, cast
from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.services.assessment import batches, file_scoring, scoring
from predictor.services.datasets import codebooks
from predictor.services.errors import NotFound
from predictor.services.versions.serving import LoadedVersion
from predictor.tables import export
from predictor.web.access import SignedIn
from predictor.web.clinic.live_models import chosen_model, live_models, no_model_page
from predictor.web.downloads import csv_download, xlsx_download
from predictor.web.forms import Form, form_page, posted
from predictor.web.idempotency import idempotent
from predictor.web.pagination import paginate
from predictor.web.polling import render_job
from predictor.web.refusals import shown_on

MOST_ROWS_IN_WORKBOOK = 20_000  # it is written while the user waits


class BatchForm(Form):
    file = forms.FileField(
        label="File of patients",
        help_text="CSV, a workbook, SPSS, Stata or SAS, with a header and then a row for each patient.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
    )
    codebook = forms.TypedChoiceField(
        label="Codebook",
        help_text="A file in codes, or with headers of its own, is read as an admin confirmed for a dataset.",
        coerce=int,
        empty_value=None,
        required=False,
        error_messages={"invalid_choice": "That dataset has been withdrawn. Choose again."},
    )

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        offered = [
            (
                dataset.pk,
                "None: read names and words only" if dataset.bundled else f"{dataset} (dataset {dataset.pk})",
            )
            for dataset in codebooks.offered().only("name", "created_by_id")
        ]
        field = cast(forms.ChoiceField, self.fields["codebook"])
        field.choices = [("", "Find it by the headers"), *offered]
        if len(offered) < 2:  # there is nothing to choose until a file has been confirmed
            field.widget = forms.HiddenInput()


@form_page
@idempotent
def upload(request: SignedIn) -> HttpResponse:
    live = live_models(request.user)
    if page := no_model_page(request, live):
        return page
    model = chosen_model(request, live)
    form = BatchForm(posted(request), request.FILES or None)
    if form.is_valid():
        with shown_on(form):
            submitted = batches.submit(user=request.user, model=model, **form.cleaned_data)
            if not submitted.job.error:
                return redirect("batch", submitted.pk)
            form.add_error("file", submitted.job.error)
    context = {
        "form": form,
        "version": model.version,
        "findings": _findings(model),
        "live_models": live,
        "page": paginate(request, batches.own(request.user)),
        "kept_hours": f"{settings.KEEP_UPLOADS.total_seconds() / 3600:g}",
    }
    return render(request, "clinic/batches.html", context)


@form_page
def batch(request: SignedIn, key: UUID) -> HttpResponse:
    """Shows a batch's progress or results. Posting to it deletes the batch."""
    if request.method == "POST":
        with suppress(NotFound):  # it has expired, or the button was pressed twice
            batches.delete(user=request.user, key=key)
        messages.success(request, "The batch and its results are erased.")
        return redirect("batches")
    found = batches.find(user=request.user, key=key)
    context = {"batch": found, "erased_at": found.job.created_at + settings.KEEP_UPLOADS}
    if found.summary:
        context["scored"] = found.summary["rows"] - found.summary["unscored"]
        context["as_workbook"] = found.summary["rows"] <= MOST_ROWS_IN_WORKBOOK
    return render_job(request, found.job, "clinic/batch.html", context)


@require_safe
def download(request: SignedIn, key: UUID) -> HttpResponse:
    found = batches.find(user=request.user, key=key)
    results = batches.download(user=request.user, batch=found)
    if request.GET.get("as") == "xlsx" and found.summary and found.summary["rows"] <= MOST_ROWS_IN_WORKBOOK:
        return xlsx_download(export.as_workbook(results, file_scoring.holds_numbers), "heartdss-results.xlsx")
    return csv_download(results, "heartdss-results.csv")


@require_safe
def template(request: SignedIn) -> HttpResponse:
    """Serves an empty CSV file: with `?model=`, for patients to be scored, and otherwise for a dataset."""
    if "model" not in request.GET:
        return csv_download(export.template(), "heartdss-template.csv")
    names = [finding.name for finding in _findings(chosen_model(request, live_models(request.user)))]
    return csv_download(export.csv_bytes(["reference", *names], []), "heartdss-patients.csv")


def _findings(model: LoadedVersion) -> list[Finding]:
    """Lists the findings that play a part in a result, the known ones first and in the form's order."""
    shown = scoring.input_names(model) - model.hidden
    return [model.accepted[name] for name in KNOWN | model.accepted if name in shown]
