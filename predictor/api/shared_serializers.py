"""Defines the serializers and fields that the responses of several resources share."""

from typing import Any, Protocol

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from predictor import jobs
from predictor.api import strict
from predictor.api.response_schemas import serializer_for
from predictor.clinical.finding import Finding
from predictor.clinical.numerals import LARGEST_NUMBER
from predictor.models import Dataset, Job
from predictor.models.job import JobStatus
from predictor.services.assessment.batches import PatientError


class ErrorsSerializer(serializers.Serializer):
    errors = serializer_for(PatientError)(many=True)  # type: ignore[assignment]


class DatasetId(strict.Whole):
    def convert(self, data: Any) -> Dataset:
        if dataset := Dataset.objects.filter(pk=super().convert(data)).first():
            return dataset
        raise serializers.ValidationError("There is no such dataset.")


class OutcomeSerializer(serializers.Serializer):
    name = serializers.CharField(allow_blank=True)
    coronary = serializers.BooleanField(help_text="Whether it is narrowing on angiography.")
    classes = serializers.ListField(child=serializers.CharField())


class HasJob(Protocol):
    @property
    def job(self) -> Job | None: ...


class Progress(serializers.Serializer):
    """Reports the background job that is working on this resource."""

    status = serializers.ChoiceField(JobStatus.values, source="job.status")
    progress = serializers.FloatField(source="job.progress", default=1.0, min_value=0, max_value=1)
    seconds_left = serializers.SerializerMethodField()
    waiting_for_worker = serializers.SerializerMethodField()
    error = serializers.CharField(
        source="job.error", default="", allow_blank=True, help_text="Why it failed."
    )

    def get_seconds_left(self, row: HasJob) -> float | None:
        left = row.job.time_left if row.job else None
        return left.total_seconds() if left else None

    def get_waiting_for_worker(self, row: HasJob) -> bool:
        return row.job is not None and jobs.waiting_for_worker(row.job)


@extend_schema_field({"type": ["object", "null"], "additionalProperties": True})
class Document(serializers.Field):
    """Returns stored JSON unchanged."""

    def to_representation(self, value: object) -> object:
        return value


def pair(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(), min_length=2, max_length=2, **options)


def finding_schema(finding: Finding) -> dict[str, object]:
    """Returns the JSON Schema of a finding's values."""
    schema: dict[str, object] = {"title": finding.label}
    if finding.kind == "category":
        schema |= {"type": ["string", "null"], "enum": [*(option.name for option in finding.options), None]}
    elif finding.kind == "boolean":
        schema["type"] = ["boolean", "null"]
    else:
        schema["type"] = ["integer" if finding.whole else "number", "null"]
        if finding.maximum < LARGEST_NUMBER:
            schema |= {"minimum": finding.minimum, "maximum": finding.maximum}
    meanings = [f"`{option.name}`: {option.hint}." for option in finding.options if option.hint]
    description = " ".join(filter(None, [finding.unit and f"In {finding.unit}.", finding.hint, *meanings]))
    return schema | ({"description": description} if description else {})
