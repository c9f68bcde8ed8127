"""Converts a dataclass to JSON and back, following its annotations.

It validates nothing, so it is only for documents that the product itself has stored. A field whose metadata
has a `key` is stored under that key.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import orjson

T = TypeVar("T")


def to_document(instance: object) -> dict[str, object]:
    """Returns a dataclass as the dictionaries, lists and plain values of JSON."""
    written = orjson.dumps(instance, default=_by_stored_key, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    return cast(dict[str, object], orjson.loads(written))


def from_document(kind: type[T], stored: Mapping[str, object]) -> T:
    """Builds the dataclass. A missing key gets its default, and an unknown key is ignored."""
    return cast(T, _loader(cast(Any, kind))(stored))


def _by_stored_key(instance: Any) -> dict[str, object]:
    return {key: getattr(instance, name) for key, name in _names(cast(Any, type(instance))).items()}


@cache
def _names(kind: Any) -> dict[str, str]:
    """Maps each stored key of a dataclass to the name of its field."""
    return {field.metadata.get("key", field.name): field.name for field in fields(kind)}


@cache
def _loader(kind: Any) -> Callable[[Any], object]:
    if isinstance(kind, type) and is_dataclass(kind):
        loaders, names = {name: _loader(hint) for name, hint in get_type_hints(kind).items()}, _names(kind)
        return lambda stored: kind(
            **{name: loaders[name](stored[key]) for key, name in names.items() if key in stored}
        )
    if get_origin(kind) is tuple:
        item = _loader(get_args(kind)[0])
        return lambda stored: tuple(map(item, stored))
    if optional := [each for each in get_args(kind) if is_dataclass(each)]:
        load = _loader(cast(Any, optional[0]))
        return lambda stored: None if stored is None else load(stored)
    return lambda stored: stored
