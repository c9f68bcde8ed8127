"""Defines the base of the review form's parts. There is a part for each question and for each column.

Each part makes its own fields, and says what they change. A field's name comes from what it is about and not
from its position, so what was typed still fits after the file has been read again.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.safestring import SafeString

from predictor.tables.review.reading import Choice, ValueCount
from predictor.web.facts.figures import share


def key_of(*about: str) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()[:12]


def column_key(source: str) -> str:
    return f"c{key_of(source)}"


def labels_of(options: Iterable[Choice]) -> dict[str, str]:
    return {option.value: option.label for option in options}


class QuickSelect(forms.Select):
    """Renders a select without templates, as Django's takes two for each of thousands of options."""

    def render(self, name: str, value: object, attrs: Any = None, renderer: object = None) -> SafeString:
        chosen = "" if value is None else str(value)

        def options(choices: Iterable[tuple[str, Any]]) -> Iterator[str]:
            for key, label in choices:
                if isinstance(label, list | tuple):
                    yield from (f'<optgroup label="{escape(key)}">', *options(label), "</optgroup>")
                else:
                    selected = " selected" if key == chosen else ""
                    yield f'<option value="{escape(key)}"{selected}>{escape(label)}</option>'

        attributes = flatatt({"name": name, **self.build_attrs(self.attrs, attrs)})
        return SafeString(f"<select{attributes}>{''.join(options(self.choices))}</select>")


def select(
    label: str, options: Mapping[str, str], initial: str | None, blank: str = "Choose…"
) -> forms.Field:
    choices = {"": blank, **options}
    return forms.ChoiceField(
        label=label, choices=choices, initial=initial, required=False, widget=QuickSelect
    )


@dataclass(frozen=True)
class ValueRow:
    counted: ValueCount
    meaning: str  # as it is read or proposed, in words
    field: forms.BoundField | None

    @property
    def rate(self) -> str:
        return "" if self.counted.rate is None else share(self.counted.rate)

    @property
    def reading(self) -> str:
        value = self.counted.value
        same = self.meaning.casefold() in ("", value.casefold().replace("_", " "))
        return (
            (self.meaning or value) if same else f"{value}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{self.meaning}"
        )


@dataclass
class Part:
    """A part groups the review form's fields for one question or one column."""

    form: forms.Form
    key: str
    counted: Sequence[ValueCount]  # the values that it is about
    fields: dict[str, forms.BoundField] = field(default_factory=dict)
    # From the answer that an error names, such as "columns.HR.finding", to the form's field.
    paths: dict[str, str] = field(default_factory=dict)

    def add(self, part: str, made: forms.Field, *paths: str) -> None:
        name = f"{self.key}-{part}"
        self.form.fields[name] = made
        self.fields[part] = self.form[name]
        self.paths |= dict.fromkeys(paths, name)

    def typed(self, part: str) -> str | None:
        """Returns what a field holds, or None if it was not on the page."""
        shown = self.fields.get(part)
        return (
            self.form.cleaned_data.get(shown.name)
            if shown is not None and shown.name in self.form.data
            else None
        )

    def changed(self, part: str) -> str | None:
        """Returns what a field now holds, or None if it was left as it was or was not on the page."""
        typed = self.typed(part)
        return None if typed is None or typed == (self.fields[part].initial or "") else typed

    @property
    def has_errors(self) -> bool:
        return any(shown.name in self.form.errors for shown in self.fields.values())

    @property
    def has_rates(self) -> bool:
        return any(each.rate is not None for each in self.counted)

    @property
    def has_ages(self) -> bool:
        return any(each.median_age is not None for each in self.counted)

    @property
    def has_evidence(self) -> bool:
        return any(each.evidence for each in self.counted)
