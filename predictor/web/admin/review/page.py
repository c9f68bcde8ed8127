"""Shows the review page, and takes its answers.

A worker may read the file long after the answers were sent. So sending always redirects, and the next page
finds the form as it was sent, and any errors, on the dataset itself.
"""

import json
from contextlib import suppress

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from predictor.models import Dataset
from predictor.services.datasets import datasets, uploads
from predictor.services.errors import Invalid
from predictor.tables.review.answers import Answers
from predictor.web.access import SignedIn
from predictor.web.admin.review.form import ReviewForm
from predictor.web.admin.review.parts import key_of
from predictor.web.polling import is_poll, render_job

_CHANGED_ELSEWHERE = (
    "This review was changed in another tab or by another admin, so what you sent was neither saved nor "
    "confirmed. Check the answers below, and send them again."
)


def show(request: SignedIn, dataset: Dataset) -> HttpResponse:
    opened = request.GET.get("column")
    if opened and is_poll(request):
        wanted = request.GET.get(f"{opened}-meaning")
        columns = ReviewForm(dataset, opened=opened, wanted=wanted).columns
        column = next((column for column in columns if column.key == opened), None)
        return render(
            request, f"admin/review/column_{'reading' if wanted else 'fields'}.html", {"column": column}
        )
    errors = uploads.errors_of(dataset)
    form = ReviewForm(dataset, dataset.form_data or None if errors else None, opened=opened)
    form.show_errors(errors, unconfirmed="confirm" in dataset.form_data)
    return _page(request, dataset, form, saved=bool(dataset.form_data))


def answer(request: SignedIn, dataset: Dataset) -> HttpResponse:
    form, user = ReviewForm(dataset, request.POST), request.user
    typed = {name: str(value) for name, value in request.POST.items() if name != "csrfmiddlewaretoken"}
    if request.POST.get("revision", _revision(dataset)) != _revision(dataset):
        if typed != dataset.form_data:  # a double click sends the same form twice, and loses nothing
            messages.warning(request, _CHANGED_ELSEWHERE)
    elif "afresh" in request.POST:
        uploads.answer(user=user, dataset=dataset, answers=Answers(afresh=True))
    elif form.is_valid():
        stated, answers = form.statement, form.answers
        with suppress(Invalid):
            if form.confirming:
                uploads.confirm(
                    user=user,
                    dataset=dataset,
                    answers=answers,
                    coronary=bool(answers.coronary),
                    outcome_name=stated.outcome_name,
                    population=stated.population,
                    name=stated.name,
                    form_data=typed,
                )
            else:
                uploads.answer(user=user, dataset=dataset, answers=answers, statement=stated, form_data=typed)
    else:
        return _page(request, dataset, form, saved=False)
    return redirect("admin:dataset", dataset.pk)


def _revision(dataset: Dataset) -> str:
    """Returns a digest of the saved answers, by which a form from an out-of-date page is recognised."""
    stated = (dataset.name, dataset.outcome_name, dataset.population)
    return key_of(json.dumps(dataset.answers, sort_keys=True), *stated)


def _page(request: SignedIn, dataset: Dataset, form: ReviewForm, *, saved: bool) -> HttpResponse:
    context = {
        "dataset": dataset,
        "form": form,
        "saved": saved,
        "revision": _revision(dataset),
        "expires": dataset.created_at + settings.KEEP_UPLOADS,
        "not_compared": datasets.ready().exclude(name__in=form.reading.compared).count(),
    }
    return render_job(request, dataset.job, "admin/review.html", context)
