"""One assessment: its result, and all its neighbours."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from predictor.services.work_ups import predictions
from predictor.web.access import SignedIn
from predictor.web.clinic.neighbours_presenter import NeighboursPresenter
from predictor.web.clinic.result_presenter import ResultPresenter
from predictor.web.clinic.work_up_presenter import WorkUpPresenter


@require_safe
def result(request: SignedIn, key: UUID) -> HttpResponse:
    prediction = predictions.view(user=request.user, key=key)
    shown, work_up = ResultPresenter(prediction), WorkUpPresenter(request.user, prediction)
    context = {
        "prediction": prediction,
        "version": prediction.version,
        "result": shown,
        "neighbours": NeighboursPresenter(shown, in_full=False),
        "work_up": work_up,
        "amended": work_up.amended,
    }
    return render(request, "clinic/result.html", context)


@require_safe
def cases(request: SignedIn, key: UUID) -> HttpResponse:
    prediction = predictions.view(user=request.user, key=key)
    neighbours = NeighboursPresenter(ResultPresenter(prediction), in_full=True)
    return render(request, "clinic/cases.html", {"prediction": prediction, "neighbours": neighbours})
