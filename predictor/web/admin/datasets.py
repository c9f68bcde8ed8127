"""Datasets: uploading, reviewing, discarding and withdrawing them."""

from contextlib import suppress
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from predictor.clinical.known import KNOWN
from predictor.models import Dataset
from predictor.services import datasets, uploads
from predictor.services.errors import Invalid
from predictor.tables import limits
from predictor.tables.answers import Answers
from predictor.tables.problems import Problem, listed
from predictor.web.access import SignedIn
from predictor.web.admin.review_form import STATEMENT, ReviewForm
from predictor.web.facts import figures
from predictor.web.facts.figures import Cell, Table
from predictor.web.forms import Form, form_page, posted
from predictor.web.pagination import paginate
from predictor.web.progress import is_poll, render_job
from predictor.web.refusals import shown_on

# In the session: the review form as it was last sent. A worker may read the file long after that request.
SENT = "review"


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
    if request.method == "POST":
        return _answer(request, dataset)
    context: dict[str, Any] = {"dataset": dataset, "expires": dataset.created_at + settings.KEEP_UPLOADS}
    if dataset.status == Dataset.Status.NEEDS_REVIEW:
        return _review(request, dataset, context)
    if dataset.confirmed_at:
        if _sent(request, dataset):
            del request.session[SENT]
        return render_job(request, dataset.job, "admin/dataset.html", context | _described(dataset))
    problems = [str(Problem(**each)) for each in (dataset.reading or {}).get("problems", ())]
    context["problems"] = problems or [dataset.job and dataset.job.error]
    return render_job(request, dataset.job, "admin/dataset_reading.html", context)


@require_POST
def discard(request: SignedIn, pk: int) -> HttpResponse:
    dataset = get_object_or_404(uploads.listed(), pk=pk)
    uploads.discard(user=request.user, dataset=dataset)
    request.session.pop(SENT, None)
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


def _answer(request: SignedIn, dataset: Dataset) -> HttpResponse:
    if dataset.status != Dataset.Status.NEEDS_REVIEW:  # as after a double click
        return redirect("admin:dataset", dataset.pk)
    form = ReviewForm(dataset, request.POST)
    if not form.is_valid() and "afresh" not in request.POST:
        expires = dataset.created_at + settings.KEEP_UPLOADS
        return render(request, "admin/review.html", {"dataset": dataset, "form": form, "expires": expires})
    typed = {name: value for name, value in request.POST.items() if name != "csrfmiddlewaretoken"}
    request.session[SENT] = {"dataset": dataset.pk, "typed": typed}
    # Whatever is refused stays on the dataset, where the next page finds it whether or not a worker read it.
    with suppress(Invalid):
        if "afresh" in request.POST:
            uploads.answer(user=request.user, dataset=dataset, answers=Answers())
        elif form.confirming:
            uploads.confirm(user=request.user, dataset=dataset, answers=form.answers, **form.statement)
        else:
            uploads.answer(user=request.user, dataset=dataset, answers=form.answers)
    return redirect("admin:dataset", dataset.pk)


def _review(request: SignedIn, dataset: Dataset, context: dict[str, Any]) -> HttpResponse:
    if wanted := request.GET.get("column"):
        form = ReviewForm(dataset, opened=wanted)
        if is_poll(request):
            column = next((column for column in form.columns if column.key == wanted), None)
            return render(request, "admin/review/column_fields.html", {"column": column})
    typed, fault = _sent(request, dataset), dataset.job.error if dataset.job else ""
    if typed and fault:
        form = ReviewForm(dataset, typed)
    else:
        form = ReviewForm(
            dataset, initial={name: typed[name] for name in STATEMENT if name in typed}, opened=wanted
        )
    form.show_refusal(fault, unconfirmed="confirm" in typed)
    return render_job(
        request, dataset.job, "admin/review.html", context | {"form": form, "saved": bool(typed)}
    )


def _sent(request: SignedIn, dataset: Dataset) -> dict[str, str]:
    sent = request.session.get(SENT)
    return sent["typed"] if sent and sent["dataset"] == dataset.pk else {}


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
        "classes": figures.classes(dataset),
        "findings": Table("Findings", ["Finding", "Column", "Values or unit", "Missing"], rows),
        "left_out": [column for column in reading.get("columns", ()) if column["role"] == "ignored"],
        "notes": [Problem(**note) for note in reading.get("notes", ())],
        "versions": dataset.versions.select_related("model")
        .defer("report")
        .order_by("model__name", "-number"),
    }
