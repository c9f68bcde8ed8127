"""Reads the requests that start, amend, find or correct a work-up."""

from drf_spectacular.utils import OpenApiExample, extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from predictor.api import strict
from predictor.api.prediction_serializers import (
    FINDINGS_SCHEMA,
    Findings,
    ForModel,
)
from predictor.clinical import references
from predictor.clinical.cad_rads import GRADES
from predictor.clinical.examples import EXAMPLES
from predictor.clinical.plans import PLANS
from predictor.models.plan import LONGEST_NOTE
from predictor.models.reasons import LONGEST_REASON
from predictor.models.result import Method
from predictor.models.work_up import CLOSING_REASONS
from predictor.services.work_ups.worklist import Whose

REPLACE = "Needed to change or remove a result of the same kind that another user entered."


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
    examples=[
        _example("A CT angiogram", {"confirmed_by": "ct", "cad_rads": "4a"}),
        _example("Disease on angiography", {"outcome": "present", "confirmed_by": "invasive"}),
    ]
)
class ConfirmedOutcomeSerializer(strict.Input):
    outcome = strict.Text(
        required=False,
        help_text="One of the model's classes, such as `present` or `absent`. With a grade, leave it out.",
    )
    confirmed_by = serializers.ChoiceField(Method.choices, required=False, help_text="For coronary disease.")
    cad_rads = serializers.ChoiceField(list(GRADES), required=False, help_text="The grade of a CT angiogram.")
    performed_on = strict.Day(required=False, help_text="The day of the test.")
    replace = strict.Flag(required=False, help_text=REPLACE)


class RemovalQuerySerializer(strict.Input):
    confirmed_by = serializers.ChoiceField(
        Method.choices, required=False, help_text="Needed only where there are two results."
    )
    replace = serializers.BooleanField(required=False, help_text=REPLACE)


@extend_schema_serializer(examples=[_example("A CT angiogram", {"code": "ct_angiography", "due": None})])
class NewPlanSerializer(strict.Input):
    code = serializers.ChoiceField(list(PLANS), help_text="An advice code, or `other` with a note.")
    due = strict.Day(default=None, allow_null=True)
    note = strict.Text(default="", allow_blank=True, max_length=LONGEST_NOTE)


@extend_schema_serializer(examples=[_example("A discharge", {"reason": "discharged"})])
class ClosingSerializer(strict.Input):
    reason = serializers.ChoiceField([each.value for each in CLOSING_REASONS])


class MergeSerializer(strict.Input):
    into = serializers.UUIDField(help_text="Any assessment of the work-up that is to be kept.")
    replace = strict.Flag(required=False, help_text="Needed to overwrite its findings or results.")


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
        [each.value for each in Whose],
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
