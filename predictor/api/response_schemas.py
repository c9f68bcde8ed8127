"""Derives a response's OpenAPI schema from the TypedDict that its service returns.

In such a type, `Annotated` adds to a key's schema. A string is its description, and a dictionary holds
options of a DRF field, such as `choices` or `max_value`. drf-spectacular's own reading of type hints would
drop those, and would repeat each nested type instead of naming it.
"""

from datetime import date, datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints, is_typeddict
from uuid import UUID

from rest_framework import serializers

FIELDS: dict[object, type[serializers.Field]] = {
    bool: serializers.BooleanField,
    int: serializers.IntegerField,
    float: serializers.FloatField,
    str: serializers.CharField,
    date: serializers.DateField,
    datetime: serializers.DateTimeField,
    UUID: serializers.UUIDField,
}
# A component has the name of its type, except where the API's word for it differs from the services'.
COMPONENT_NAMES = {
    "Assessment": "Prediction",
    "AssessmentSummary": "PredictionSummary",
    "ConclusionSummary": "Conclusion",
    "PatientError": "FieldError",
    "PatientResult": "Score",
    "PatternPerformance": "Performance",
    "PlanSummary": "Plan",
    "ResultSummary": "Result",
    "ResultWarning": "Warning",
    "SuggestedTest": "NextTest",
    "VersionIdentity": "ModelUsed",
    "WorkUpSummary": "WorkUp",
}


@cache
def serializer_for(typed_dict: type) -> type[serializers.Serializer]:
    """Returns a serializer class with a field for each key of the TypedDict."""
    hints = get_type_hints(typed_dict, include_extras=True)
    name = COMPONENT_NAMES.get(typed_dict.__name__, typed_dict.__name__)
    fields = {key: _field(hint) for key, hint in hints.items()}
    return type(name, (serializers.Serializer,), {"__doc__": typed_dict.__doc__, **fields})


def _field(hint: Any, **options: Any) -> serializers.Field:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        for note in arguments[1:]:
            options |= {"help_text": note} if isinstance(note, str) else note
        return _field(arguments[0], **options)
    if origin in (Union, UnionType):
        kinds = [kind for kind in arguments if kind is not NoneType]
        if len(kinds) > 1:
            return serializers.JSONField(**options)  # whose schema allows any value, null included
        return _field(kinds[0], allow_null=True, **options)
    if origin is list:
        return serializers.ListField(child=_field(arguments[0]), **options)
    if origin is dict:
        return serializers.DictField(child=_field(arguments[1]), **options)
    if is_typeddict(hint):
        return serializer_for(hint)(**options)
    return (serializers.ChoiceField if "choices" in options else FIELDS[hint])(**options)
