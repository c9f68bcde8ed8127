"""Datasets: uploading, reviewing, discarding and withdrawing them."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from predictor.clinical.known import KNOWN
from predictor.models import Dataset
from predictor.services import datasets, uploads
from predictor.services.errors import Invalid
from predictor.tables import limits
from predictor.tables.problems import Problem, listed
from predictor.web.access import SignedIn
from predictor.web.admin.review import page as review
from predictor.web.facts import figures
from predictor.web.facts.figures import Cell, Table
from predictor.web.forms import Form, form_page, posted
from predictor.web.pagination import paginate
from predictor.web.progress import render_job
from predictor.web.refusals import shown_on


class UploadForm(Form):
    file = forms.FileField(
        label="File",
        help_text=f"CSV, TSV, Excel, OpenDocument or ARFF. Up to {limits.MOST_BYTES // 2**20} MB, "
        f"{limits.MOST_ROWS:,} rows and {limits.MOST_COLUMNS:,} columns.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
    )


class WithdrawalForm(Form):
    understood = forms.BooleanField(
        label="I understand that this cannot be undone",
        error_messages={"required": "Tick the box to withdraw the dataset."},
    )


@require_safe
def index(request: SignedIn) -> HttpResponse:
    listing = uploads.listed().defer("reading", "answers", "request", "aliases", "missing")
    return render(request, "admin/datasets.html", {"page": paginate(request, listing)})


@form_page
def upload(request: SignedIn) -> HttpResponse:
    form, problems = UploadForm(posted(request), request.FILES or None), []
    if form.is_valid():
        try:
            dataset = uploads.upload(user=request.user, file=form.cleaned_data["file"])
            return redirect("admin:dataset", dataset.pk)
        except Invalid as refusal:
            problems = [error.message for error in refusal.errors]
    context = {"form": form, "problems": problems, "known": KNOWN.values()}
    return render(request, "admin/upload.html", context)


@form_page
def detail(request: SignedIn, pk: int) -> HttpResponse:
    """One address for a dataset's whole life, so that the page which follows a reading ends on its result."""
    dataset = get_object_or_404(uploads.listed(), pk=pk)
    if dataset.status == Dataset.Status.NEEDS_REVIEW:
        return review.answer(request, dataset) if request.method == "POST" else review.show(request, dataset)
    if request.method == "POST":  # the review form again, as after a double click
        return redirect("admin:dataset", pk)
    if dataset.confirmed_at:
        review.forget(request, dataset)
        return render_job(request, dataset.job, "admin/dataset.html", _described(dataset))
    problems = [str(Problem(**each)) for each in (dataset.reading or {}).get("problems", ())]
    context = {"dataset": dataset, "problems": problems or [dataset.job.error if dataset.job else ""]}
    return render_job(request, dataset.job, "admin/dataset_reading.html", context)


@require_POST
def discard(request: SignedIn, pk: int) -> HttpResponse:
    dataset = get_object_or_404(uploads.listed(), pk=pk)
    review.forget(request, dataset)
    uploads.discard(user=request.user, dataset=dataset)
    messages.success(request, f"“{dataset}” is discarded, and its file is erased.")
    return redirect("admin:datasets")


@form_page
def withdraw(request: SignedIn, pk: int) -> HttpResponse:
    dataset, form = get_object_or_404(Dataset, pk=pk), WithdrawalForm(posted(request))
    if dataset.status != Dataset.Status.READY:
        return redirect("admin:dataset", pk)
    if form.is_valid():
        with shown_on(form):
            datasets.withdraw(user=request.user, dataset=dataset)
            messages.success(request, f"“{dataset}” is withdrawn, and its cases are erased.")
            return redirect("admin:dataset", pk)
    built = list(dataset.versions.select_related("model").defer("report").order_by("model__name", "number"))
    context = {
        "dataset": dataset,
        "form": form,
        "versions": built,
        "live": [each for each in built if each.is_live],
    }
    return render(request, "admin/withdraw.html", context)


def _described(dataset: Dataset) -> dict[str, Any]:
    headers = {name: header for header, name in dataset.aliases.items()}
    rows = [
        [
            Cell(each.label),
            Cell(headers.get(each.name, each.name)),
            Cell(listed([option.label for option in each.options]) or each.unit or "Numbers"),
            Cell(figures.share(dataset.missing[each.name], dataset.rows)),
        ]
        for each in dataset.findings
    ]
    reading = dataset.reading or {}
    return {
        "dataset": dataset,
        "classes": figures.classes(dataset),
        "findings": Table("Findings", ["Finding", "Column", "Values or unit", "Missing"], rows),
        "left_out": [column for column in reading.get("columns", ()) if column["role"] == "ignored"],
        "notes": [Problem(**note) for note in reading.get("notes", ())],
        "versions": dataset.versions.select_related("model")
        .defer("report")
        .order_by("model__name", "-number"),
    }
