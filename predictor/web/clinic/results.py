"""Serves one assessment's result, its nearest cases, its letter and its patient's sheet."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from predictor.services.work_ups import letters, patient_sheets, predictions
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


@require_safe
def letter(request: SignedIn, key: UUID) -> HttpResponse:
    prediction = predictions.view(user=request.user, key=key)
    context = {"prediction": prediction, "document": letters.letter(prediction), "kind": "letter"}
    return render(request, "work_ups/document.html", context)


@require_safe
def patient_sheet(request: SignedIn, key: UUID) -> HttpResponse:
    work_up = predictions.view(user=request.user, key=key).work_up
    context = {"prediction": work_up.latest, "document": patient_sheets.sheet(work_up), "kind": "sheet"}
    return render(request, "work_ups/document.html", context)
