"""Showing the review, and taking its answers.

A worker may read the file long after the answers were sent. So sending always redirects, the form as sent
waits in the session, and the next page finds any refusal on the dataset itself.
"""

from contextlib import suppress

from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import redirect, render

from predictor.models import Dataset
from predictor.services import uploads
from predictor.services.errors import Invalid
from predictor.tables.answers import Answers
from predictor.web.access import SignedIn
from predictor.web.admin.review.form import STATEMENT, ReviewForm
from predictor.web.progress import is_poll, render_job

SESSION_KEY = "review"


def show(request: SignedIn, dataset: Dataset) -> HttpResponse:
    opened = request.GET.get("column")
    if opened and is_poll(request):
        columns = ReviewForm(dataset, opened=opened).columns
        column = next((column for column in columns if column.key == opened), None)
        return render(request, "admin/review/column_fields.html", {"column": column})
    typed, fault = _sent(request, dataset), dataset.job.error if dataset.job else ""
    if typed and fault:
        form = ReviewForm(dataset, typed, opened=opened)
    else:
        stated = {name: typed[name] for name in STATEMENT if name in typed}
        form = ReviewForm(dataset, initial=stated, opened=opened)
    form.show_refusal(fault, unconfirmed="confirm" in typed)
    return _page(request, dataset, form, saved=bool(typed))


def answer(request: SignedIn, dataset: Dataset) -> HttpResponse:
    form, afresh = ReviewForm(dataset, request.POST), "afresh" in request.POST
    if not (afresh or form.is_valid()):
        return _page(request, dataset, form, saved=False)
    typed = {name: value for name, value in request.POST.items() if name != "csrfmiddlewaretoken"}
    request.session[SESSION_KEY] = {"dataset": dataset.pk, "typed": typed}
    answers = Answers() if afresh else form.answers
    with suppress(Invalid):
        if form.confirming and not afresh:
            uploads.confirm(user=request.user, dataset=dataset, answers=answers, **form.statement)
        else:
            uploads.answer(user=request.user, dataset=dataset, answers=answers)
    return redirect("admin:dataset", dataset.pk)


def forget(request: SignedIn, dataset: Dataset) -> None:
    if _sent(request, dataset):
        del request.session[SESSION_KEY]


def _sent(request: SignedIn, dataset: Dataset) -> dict[str, str]:
    sent = request.session.get(SESSION_KEY)
    return sent["typed"] if sent and sent["dataset"] == dataset.pk else {}


def _page(request: SignedIn, dataset: Dataset, form: ReviewForm, *, saved: bool) -> HttpResponse:
    expires = dataset.created_at + settings.KEEP_UPLOADS
    context = {"dataset": dataset, "form": form, "saved": saved, "expires": expires}
    return render_job(request, dataset.job, "admin/review.html", context)
