"""What the parts of the review form share. There is one for each question, and one for each column.

Each part makes its own fields, and says what they change. A field's name comes from what it is about and not
from its position, so what was typed still fits after the file has been read again.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django import forms

from predictor.web.facts.figures import share

Json = Mapping[str, Any]


def key_of(*about: str) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()[:12]


def column_key(source: str) -> str:
    return f"c{key_of(source)}"


def labels_of(options: list[Json]) -> dict[str, str]:
    return {option["value"]: option["label"] for option in options}


def select(
    label: str, options: Mapping[str, str], initial: str | None, blank: str = "Choose…"
) -> forms.Field:
    return forms.ChoiceField(label=label, choices={"": blank, **options}, initial=initial, required=False)


@dataclass(frozen=True)
class ValueRow:
    value: str
    count: int
    rate: str
    meaning: str  # as it is read or proposed, in words
    field: forms.BoundField | None

    @property
    def reading(self) -> str:
        same = self.meaning.casefold() in ("", self.value.casefold().replace("_", " "))
        return (
            (self.meaning or self.value)
            if same
            else f"{self.value}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{self.meaning}"
        )


@dataclass
class Part:
    form: forms.Form
    read: Json  # its part of the reading
    key: str
    fields: dict[str, forms.BoundField] = field(default_factory=dict)
    # From where a refusal says that an answer is wrong, such as "columns.HR.finding", to the field.
    paths: dict[str, str] = field(default_factory=dict)

    def add(self, part: str, made: forms.Field, *paths: str) -> None:
        name = f"{self.key}-{part}"
        self.form.fields[name] = made
        self.fields[part] = self.form[name]
        self.paths |= dict.fromkeys(paths, name)

    def changed(self, part: str) -> str | None:
        """What a field now holds; None if it was left as it was, or was not on the page."""
        shown = self.fields.get(part)
        if shown is None or shown.name not in self.form.data:
            return None
        typed = self.form.cleaned_data.get(shown.name)
        return None if typed == (shown.initial or "") else typed

    @property
    def has_errors(self) -> bool:
        return any(shown.name in self.form.errors for shown in self.fields.values())

    @property
    def has_rates(self) -> bool:
        return any(each["rate"] is not None for each in self.read["values"])

    def rows(self, meanings: Mapping[str, str | None]) -> list[ValueRow]:
        labels = labels_of(self.read["options"])
        return [
            ValueRow(
                each["value"],
                each["count"],
                "" if each["rate"] is None else share(each["rate"]),
                labels.get(meanings.get(each["value"]) or "", ""),
                self.fields.get(key_of(each["value"])),
            )
            for each in self.read["values"]
        ]
