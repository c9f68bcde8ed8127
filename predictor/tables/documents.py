"""A dataclass to JSON and back, by its annotations. Only for what the product itself has stored."""

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")


def to_document(instance: object) -> dict[str, object]:
    """As `dataclasses.asdict`, but with lists for tuples, and without its slow copying."""
    fields = instance if isinstance(instance, Mapping) else vars(instance)
    return {name: _plain(value) for name, value in fields.items()}


def from_document(kind: type[T], stored: Mapping[str, object]) -> T:
    """A field that is not stored gets its default, and a key that is no field is passed over."""
    return cast(T, _loader(cast(Any, kind))(stored))


def _plain(value: object) -> object:
    if isinstance(value, str | int | float | None):
        return value
    return list(map(_plain, value)) if isinstance(value, tuple) else to_document(value)


@cache
def _loader(kind: Any) -> Callable[[Any], object]:
    if isinstance(kind, type) and is_dataclass(kind):
        fields = {name: _loader(hint) for name, hint in get_type_hints(kind).items()}
        return lambda stored: kind(**{name: fields[name](stored[name]) for name in fields.keys() & stored})
    if get_origin(kind) is tuple:
        item = _loader(get_args(kind)[0])
        return lambda stored: tuple(map(item, stored))
    if optional := [each for each in get_args(kind) if is_dataclass(each)]:
        load = _loader(cast(Any, optional[0]))
        return lambda stored: None if stored is None else load(stored)
    return lambda stored: stored
