"""Serves the admin's pages for uploading, reviewing, discarding and withdrawing datasets."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from predictor.clinical.finding import Finding
from predictor.clinical.known import KNOWN
from predictor.models import Dataset
from predictor.services.assessment import batches
from predictor.services.datasets import uploads
from predictor.services.errors import Invalid
from predictor.services.lifecycle import withdrawal
from predictor.services.upgrades import upgraded_datasets
from predictor.services.versions import versions
from predictor.tables import limits
from predictor.tables.codebook.record import MISSING, Codebook, Entry
from predictor.tables.problems import listed
from predictor.web.access import SignedIn
from predictor.web.admin.review import page as review
from predictor.web.admin.upgraded_dataset_form import UpgradedDatasetForm
from predictor.web.facts import figures
from predictor.web.facts.figures import Cell, FigureTable
from predictor.web.forms import Form, form_page, posted
from predictor.web.idempotency import idempotent
from predictor.web.pagination import paginate
from predictor.web.polling import render_job
from predictor.web.refusals import shown_on


class UploadForm(Form):
    file = forms.FileField(
        label="File",
        help_text=f"CSV, Excel, OpenDocument, SPSS, Stata, SAS or ARFF. "
        f"Up to {limits.MOST_BYTES // 2**20} MB, {limits.MOST_ROWS:,} rows "
        f"and {limits.MOST_COLUMNS:,} columns.",
        error_messages={"required": "Choose a file.", "empty": "The file is empty."},
    )


class WithdrawalForm(Form):
    understood = forms.BooleanField(
        label="I understand that this cannot be undone",
        error_messages={"required": "Tick the box to withdraw the dataset."},
    )


@require_safe
def index(request: SignedIn) -> HttpResponse:
    listing = uploads.listed().defer("reading", "answers", "request", "form_data", "codebook", "missing")
    return render(request, "admin/datasets.html", {"page": paginate(request, listing)})


@form_page
@idempotent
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
    """Shows a dataset at any stage: being read, under review or confirmed. One address serves them all."""
    dataset = get_object_or_404(uploads.listed(), pk=pk)
    if dataset.status == Dataset.Status.NEEDS_REVIEW:
        return review.answer(request, dataset) if request.method == "POST" else review.show(request, dataset)
    if request.method == "POST" and "settle" not in request.POST:  # from a review that is out of date
        what = "has already been confirmed" if dataset.confirmed_at else "is being read"
        messages.warning(
            request, f"This upload {what}, so the answers that you have just sent were not used."
        )
        return redirect("admin:dataset", pk)
    if dataset.confirmed_at:
        return _confirmed(request, dataset)
    problems = [str(each) for each in dataset.read_as.problems] if dataset.read_as else []
    context = {"dataset": dataset, "problems": problems or [dataset.job.error if dataset.job else ""]}
    return render_job(request, dataset.job, "admin/dataset_reading.html", context)


@form_page
def discard(request: SignedIn, pk: int) -> HttpResponse:
    dataset = uploads.listed().filter(pk=pk).first()
    if dataset and dataset.confirmed_at:
        messages.info(request, "This upload has been confirmed meanwhile. To erase it, withdraw it.")
        return redirect("admin:dataset", pk)
    if dataset and request.method != "POST":
        return render(request, "admin/discard.html", {"dataset": dataset})
    if dataset:
        uploads.discard(user=request.user, dataset=dataset)
    messages.success(request, "The upload is discarded, and its file is erased.")
    return redirect("admin:datasets")


@form_page
def withdraw(request: SignedIn, pk: int) -> HttpResponse:
    dataset, form = get_object_or_404(Dataset, pk=pk), WithdrawalForm(posted(request))
    if dataset.status != Dataset.Status.READY:
        return redirect("admin:dataset", pk)
    if form.is_valid():
        with shown_on(form):
            withdrawal.withdraw(user=request.user, dataset=dataset)
            messages.success(request, "The dataset is withdrawn, and its cases are erased.")
            return redirect("admin:dataset", pk)
    built = list(dataset.versions.select_related("model").defer("report").order_by("model__name", "number"))
    context = {
        "dataset": dataset,
        "form": form,
        "versions": built,
        "recalibrated": versions.without_reports().filter(calibration_dataset=dataset).order_by("pk"),
        "batches": batches.quoting(dataset).count(),
        "live": [each for each in built if each.is_live],
    }
    return render(request, "admin/withdraw.html", context)


def _confirmed(request: SignedIn, dataset: Dataset) -> HttpResponse:
    form = None if dataset.withdrawn_at else UpgradedDatasetForm(dataset, posted(request))
    if form is not None and form.is_valid():
        shown, right = form.cleaned_data.get("shown", ()), form.cleaned_data.get("codebook", False)
        upgraded_datasets.settle(user=request.user, dataset=dataset, shown=shown, codebook_is_right=right)
        messages.success(request, "Your answers are saved.")
        return redirect("admin:dataset", dataset.pk)
    reading = dataset.read_as
    context = {
        "dataset": dataset,
        "form": form,
        "classes": figures.classes(dataset),
        "findings": _codebook_table(dataset),
        "left_out": [column for column in reading.columns if column.role == "ignored"] if reading else [],
        "notes": reading.notes if reading else (),
        "versions": dataset.versions.select_related("model")
        .defer("report")
        .order_by("model__name", "-number"),
    }
    return render_job(request, dataset.job, "admin/dataset.html", context)


def _codebook_table(dataset: Dataset) -> FigureTable:
    codebook = Codebook.from_json(dataset.codebook) if dataset.codebook else Codebook(())
    entries = {entry.name: entry for entry in codebook.entries}
    rows = [
        [
            Cell(finding.label),
            Cell(entry.source),
            Cell(_in_words(finding, entry)),
            Cell(figures.share(dataset.missing[finding.name], dataset.rows)),
        ]
        for finding in dataset.findings
        for entry in [entries.get(finding.name, Entry(finding.name, finding.name))]
    ]
    if outcome := codebook.outcome:
        meanings = ", ".join(f"{value} = {name}" for value, name in sorted(outcome.meanings.items()))
        rows.append([Cell("The outcome"), Cell(outcome.source), Cell(meanings), Cell("")])
    return FigureTable("Codebook", ["Finding", "Column", "Read as", "Missing"], rows)


def _in_words(finding: Finding, entry: Entry) -> str:
    labels = {option.name: option.label for option in finding.options} | {MISSING: "not recorded"}
    coded = [
        labels.get(name, name) if value == name else f"{value or 'empty'} = {labels.get(name, name)}"
        for value, name in sorted(entry.meanings.items())
    ]
    if finding.options:
        return listed(coded or [option.label for option in finding.options], 12)
    unit = finding.unit or "Numbers"
    if finding.factors.get(entry.unit, 1) != 1:
        unit = f"{entry.unit}, converted to {unit}"
    if entry.negated:
        unit += "; sign changed"
    return "; ".join([unit, *coded[:12]])
