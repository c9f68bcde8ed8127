"""Defines request fields that coerce nothing.

DRF's own take `true` for a number, and ignore a misspelt key.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any

from django.utils.datastructures import MultiValueDict
from rest_framework import serializers
from rest_framework.request import Request

from predictor.services.errors import LONGEST_UNKNOWN_NAME, MOST_UNKNOWN_NAMED


def refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    if unknown := list(islice((name for name in given if name not in known), MOST_UNKNOWN_NAMED)):
        message = f"Not known. Use: {', '.join(known)}." if known else "Not known. None is taken here."
        raise serializers.ValidationError({name[:LONGEST_UNKNOWN_NAME]: message for name in unknown})


class Input(serializers.Serializer):
    @classmethod
    def read(cls, data: object) -> dict[str, Any]:
        if isinstance(data, MultiValueDict):  # as it stands, DRF would pass over empty and repeated values
            data = {key: values[0] if len(values) == 1 else values for key, values in data.lists()}
        return _instance(cls).run_validation(data)

    @classmethod
    def read_query(cls, request: Request) -> dict[str, Any]:
        """Reads the parameters that it names. `query_parameters.py` has already refused unknown ones."""
        own = _instance(cls).fields
        return cls.read(
            MultiValueDict({key: each for key, each in request.query_params.lists() if key in own})
        )

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            refuse_unknown(data, self.fields)
        return super().to_internal_value(data)


@cache
def _instance(serializer: type[Input]) -> Input:
    """Returns a shared instance of a serializer, since making one costs more than validating a request."""
    return serializer()


class Typed(serializers.Field):
    types: tuple[type, ...]
    expected: str

    def to_internal_value(self, data: Any) -> Any:
        if type(data) not in self.types:
            raise serializers.ValidationError(f"Must be {self.expected}.")
        return self.convert(data)

    def convert(self, data: Any) -> Any:
        return super().to_internal_value(data)


class Text(Typed, serializers.CharField):
    types, expected = (str,), "text"


class Whole(Typed, serializers.IntegerField):
    types, expected = (int, float), "a whole number"


class Number(Typed, serializers.FloatField):
    types, expected = (int, float), "a number"


class Flag(Typed, serializers.BooleanField):
    types, expected = (bool,), "true or false"


class Day(Typed, serializers.DateField):
    types, expected = (str,), "a date, such as 2027-01-31"


class Unread(Typed):
    """Checks only the value's type, and leaves its contents for a service to validate."""

    def convert(self, data: Any) -> Any:
        return data


class Object(Unread):
    types, expected = (dict,), "an object"
