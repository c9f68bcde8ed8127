"""Makes a version live, recalibrates one, and retires a model."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from predictor.api import strict
from predictor.api.access import caller
from predictor.api.idempotency import idempotent
from predictor.api.models import ModelSerializer, ModelView, VersionSerializer
from predictor.api.shared_serializers import DatasetId
from predictor.api.training_runs import TrainingRunSerializer, run_again
from predictor.models.reasons import LONGEST_REASON
from predictor.services.lifecycle import activation, training
from predictor.services.lifecycle.recalibration import LONGEST_POPULATION, PREVALENCES, Target


class ReasonSerializer(strict.Input):
    reason = strict.Text(default="", allow_blank=True, max_length=LONGEST_REASON)


class RecalibrationSerializer(strict.Input):
    prevalence = strict.Number(required=False, min_value=PREVALENCES[0], max_value=PREVALENCES[1])
    dataset = DatasetId(required=False, help_text="Patients with known outcomes, in place of `prevalence`.")
    start = serializers.ChoiceField(
        ["guideline"], required=False, help_text="Start from the ESC's likelihood, in place of either."
    )
    population = strict.Text(
        required=False,
        max_length=LONGEST_POPULATION,
        help_text="Who the estimates are for. Clinicians read it beside each one.",
    )


class VersionActions(ModelView):
    @extend_schema(request=ReasonSerializer, responses=VersionSerializer)
    def activate(self, request: Request, name: str, number: int) -> Response:
        """Make a version live, which also brings a retired model back. One with `concerns` needs a reason."""
        version = self.find(name, number)
        activation.activate(user=caller(request), version=version, **ReasonSerializer.read(request.data))
        return Response(VersionSerializer(version, context={"request": request}).data)

    @idempotent(run_again)
    @extend_schema(request=RecalibrationSerializer, responses={202: TrainingRunSerializer})
    def recalibrate(self, request: Request, name: str, number: int) -> Response:
        """Make a new version of the same cases, for other patients. It does not go live by itself."""
        version, target = self.find(name, number), Target(**RecalibrationSerializer.read(request.data))
        run = training.recalibrate(user=caller(request), version=version, target=target)
        return Response(TrainingRunSerializer(run).data, 202)

    @extend_schema(request=ReasonSerializer, responses=ModelSerializer)
    def retire(self, request: Request, name: str) -> Response:
        """Take a model out of service. Its past results stay readable."""
        model = self.get_object()
        activation.retire(user=caller(request), model=model, **ReasonSerializer.read(request.data))
        return Response(ModelSerializer(model).data)
