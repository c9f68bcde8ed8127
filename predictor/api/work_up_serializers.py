"""What is sent to start, amend, find or correct a work-up, and how an assessment comes back.

The services build the answers as plain dictionaries, so the answer classes here only describe them.
"""

from drf_spectacular.utils import OpenApiExample, extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from predictor.api import strict
from predictor.api.prediction_serializers import (
    FINDINGS_SCHEMA,
    AnswerSerializer,
    DiagnosisSerializer,
    Findings,
    ForModel,
    ModelUsedSerializer,
)
from predictor.clinical import references
from predictor.clinical.examples import EXAMPLES
from predictor.models import ConfirmedOutcome
from predictor.models.reasons import LONGEST_REASON
from predictor.models.work_up import Unsettled, WorkUpStatus
from predictor.services.work_ups import work_ups


def _example(name: str, body: object) -> OpenApiExample:
    return OpenApiExample(name, body, request_only=True)


@extend_schema_serializer(
    examples=[
        _example(name, {"reference": references.EXAMPLE_PREFIX + name, "findings": findings})
        for name, findings in EXAMPLES.items()
    ]
)
class PatientSerializer(ForModel):
    reference = strict.Text(
        default="",
        allow_blank=True,
        allow_null=True,
        max_length=references.LONGEST,
        help_text=f"One that starts `{references.EXAMPLE_PREFIX}` never counts in monitoring or training.",
    )
    team = strict.Text(required=False, help_text="Needed only from a member of several teams.")
    findings = Findings()


@extend_schema_field(
    FINDINGS_SCHEMA | {"description": "Only those that change. Null takes one away.", "examples": []}
)
class ChangedFindings(strict.Object):
    pass


@extend_schema_serializer(examples=[_example("A test result", {"findings": {"thallium": "normal"}})])
class AmendmentSerializer(strict.Input):
    findings = ChangedFindings()


@extend_schema_serializer(
    examples=[_example("Disease on angiography", {"outcome": "present", "confirmed_by": "invasive"})]
)
class ConfirmedOutcomeSerializer(strict.Input):
    outcome = strict.Text(help_text="One of the model's classes, such as `present` or `absent`.")
    confirmed_by = serializers.ChoiceField(
        ConfirmedOutcome.Method.choices, required=False, help_text="For coronary disease."
    )


@extend_schema_serializer(examples=[_example("A record number", {"reference": "A-1041"})])
class ReferenceSerializer(strict.Input):
    reference = strict.Text(allow_blank=True, max_length=references.LONGEST)


@extend_schema_serializer(examples=[_example("A duplicate", {"reason": "Entered twice"})])
class VoidSerializer(strict.Input):
    reason = strict.Text(max_length=LONGEST_REASON)


class HistoryFilter(strict.Input):
    since = strict.Day(required=False)
    until = strict.Day(required=False)
    diagnosis = strict.Text(required=False, allow_blank=True)
    whose = serializers.ChoiceField(
        [each.value for each in work_ups.Whose],
        required=False,
        help_text="The work-ups you made, or your teams'.",
    )


class HistoryQuerySerializer(HistoryFilter):
    awaiting_outcome = serializers.BooleanField(required=False)


@extend_schema_serializer(examples=[_example("Part of a reference", {"reference": "1041"})])
class SearchSerializer(HistoryFilter):
    reference = strict.Text(
        max_length=references.LONGEST, help_text="Any part of it, whatever its case, accents and spacing."
    )
    awaiting_outcome = strict.Flag(required=False)


class WorkUpSerializer(serializers.Serializer):
    id = serializers.UUIDField(help_text="That of its first assessment.")
    team = serializers.CharField(allow_null=True)
    status = serializers.ChoiceField(WorkUpStatus.values)
    void_reason = serializers.CharField(allow_null=True)
    known_disease = serializers.BooleanField(help_text="Its chart shows coronary disease, so do not use it.")
    unsettled = serializers.ChoiceField(
        Unsettled.values, allow_null=True, help_text="What release 0.1.0 stored that someone must settle."
    )


class PredictionSummarySerializer(DiagnosisSerializer):
    id = serializers.UUIDField()
    model = ModelUsedSerializer()
    created_at = serializers.DateTimeField()
    user = serializers.CharField()
    reference = serializers.CharField(allow_blank=True)
    work_up = WorkUpSerializer()
    previous = serializers.UUIDField(allow_null=True, help_text="The assessment that this one amends.")
    superseded_by = serializers.UUIDField(allow_null=True, help_text="The latest, unless this one is.")
    findings = serializers.DictField()
    headline = serializers.CharField()
    outcome = serializers.CharField(allow_null=True, help_text="The confirmed one.")
    confirmed_by = serializers.ChoiceField(ConfirmedOutcome.Method.values, allow_null=True)


class PredictionSerializer(PredictionSummarySerializer, AnswerSerializer):
    pass
