"""The parts of the review form: one for each question, and one for each column.

Each part makes its own fields, and says what they change. A field's name comes from what it is about and not
from its position, so what was typed still fits after the file has been read again.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from django import forms
from django.utils.html import format_html

from predictor.clinical.known import KNOWN
from predictor.tables.answers import KINDS, MISSING, ORDINARY, ColumnAnswers, Reply
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.problems import listed, quoted
from predictor.web.facts.figures import share

Json = Mapping[str, Any]

MOST_RADIOS = 8
IGNORED, LABEL = "ignored", "label"
TITLES = {"label": "The outcome", "order": "The columns", "repeats": "Repeated rows"}
MEANINGS = [
    (IGNORED, "Leave it out"),
    (LABEL, "The outcome"),
    ("An ordinary column", [("number", "Numbers"), ("category", "Categories")]),
    ("A known finding", [(name, finding.label) for name, finding in KNOWN.items()]),
]


def key_of(*about: str) -> str:
    return hashlib.sha256(repr(about).encode()).hexdigest()[:12]


def _choices(options: list[Json]) -> dict[str, str]:
    return {option["value"]: option["label"] for option in options}


def _select(
    label: str, options: Mapping[str, str], initial: str | None, blank: str = "Choose…"
) -> forms.Field:
    return forms.ChoiceField(label=label, choices={"": blank, **options}, initial=initial, required=False)


def _text(label: str, initial: str) -> forms.Field:
    return forms.CharField(label=label, initial=initial, required=False, max_length=LONGEST_NAME)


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
        labels = _choices(self.read["options"])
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


class QuestionPart(Part):
    """A proposal is marked, and is never chosen for the admin."""

    def __init__(self, form: forms.Form, question: Json) -> None:
        super().__init__(form, question, f"q{key_of(question['id'])}")
        path, answer = f"replies.{question['id']}", question["answer"]
        column = question["column"]
        self.title = f"Column {quoted(column)}" if column else TITLES.get(question["id"], "The whole file")
        self.column_key = ColumnPart.key_for(column or "")
        if not question["values"]:
            self.add("reply", self._choice_field(), path)
            return
        for each in question["values"]:
            value, label = (
                each["value"],
                f"Meaning of {quoted(each['value'])} in {quoted(question['column'])}",
            )
            made = _select(label, _choices(question["options"]), (answer or {}).get(value))
            if question["proposed"]:
                made.widget.attrs["data-suggested"] = question["proposed"][value]
            self.add(key_of(value), made, f"{path}.{value}")
        if question["proposed"]:
            accept = forms.BooleanField(label="I have checked the suggestions: use them", required=False)
            self.add("accept", accept)

    @property
    def values(self) -> list[ValueRow]:
        return self.rows(
            self.read["proposed"] or {each["value"]: each["meaning"] for each in self.read["values"]}
        )

    @property
    def complete(self) -> bool:
        return all(each["value"] in (self.read["answer"] or ()) for each in self.read["values"])

    @property
    def first_unanswered(self) -> str:
        blank = (name for name in self.paths.values() if not self.form[name].value())
        return next(blank, next(iter(self.paths.values())))

    def reply(self) -> Reply | None:
        """None if the admin has changed nothing."""
        if not self.read["values"]:
            return self.changed("reply")
        before = self.read["answer"] or {}
        changes = {each["value"]: self.changed(key_of(each["value"])) for each in self.read["values"]}
        now = {**before, **{value: meaning for value, meaning in changes.items() if meaning is not None}}
        accepted = self.read["proposed"] if self.form.cleaned_data.get(f"{self.key}-accept") else {}
        now = {**accepted, **{value: meaning for value, meaning in now.items() if meaning}}
        return None if now == before else now

    def _choice_field(self) -> forms.Field:
        choices, proposed = _choices(self.read["choices"]), self.read["proposed"]
        if len(choices) > MOST_RADIOS:
            if proposed:  # first, where it can be found among a thousand
                choices = {proposed: f"{choices.pop(proposed)} (suggested)", **choices}
            return _select(self.title, choices, self.read["answer"])
        if proposed:
            choices[proposed] = format_html('{} <span class="tag info">Suggested</span>', choices[proposed])
        return forms.ChoiceField(
            label=self.title,
            choices=choices,
            initial=self.read["answer"],
            required=False,
            widget=forms.RadioSelect,
        )


class ColumnPart(Part):
    def __init__(self, form: forms.Form, column: Json, said: ColumnAnswers, *, questioned: bool) -> None:
        """`questioned` says that its values get their meanings in a question, and not here."""
        super().__init__(form, column, self.key_for(column["source"]))
        self.said, self.questioned = said, questioned
        self.source: str = column["source"]
        self.ordinary = column["finding"] == ORDINARY
        self.meaning: str = column["finding"] or column["role"]
        if self.ordinary:
            self.meaning = "number" if column["kind"] == "number" else "category"

    @staticmethod
    def key_for(source: str) -> str:
        return f"c{key_of(source)}"

    def add_fields(self) -> None:
        column, path = self.read, f"columns.{self.source}"
        of = quoted(self.source)
        meaning = forms.ChoiceField(
            label=f"Read {of} as", choices=MEANINGS, initial=self.meaning, required=False
        )
        self.add(
            "meaning", meaning, path, *(f"{path}.{part}" for part in ("role", "finding", "kind", "values"))
        )
        if self.ordinary:
            self.add("label", _text(f"Label of {of}", column["label"]), f"{path}.label")
        if self.meaning == "number":
            self.add("unit", _text(f"Unit of {of}", column["unit"]), f"{path}.unit")
        elif len(column["units"]) > 1:
            units = {unit: unit for unit in column["units"]}
            self.add("unit", _select(f"Unit of {of}", units, self.said.unit, "As detected"), f"{path}.unit")
        options = _choices(column["options"])
        for each in () if self.questioned else column["values"]:
            value, label = each["value"], f"Meaning of {quoted(each['value'])} in {of}"
            if self.ordinary:
                made = _text(label, "" if each["meaning"] == MISSING else options.get(each["meaning"], value))
            else:
                made = _select(label, options, each["meaning"])
            self.add(key_of(value), made, f"{path}.values.{value}")

    @property
    def values(self) -> list[ValueRow]:
        return self.rows({each["value"]: each["meaning"] for each in self.read["values"]})

    @property
    def contents(self) -> str:
        """One line on what it holds."""
        column = self.read
        if column["role"] == IGNORED:
            return column["ignored_because"]
        if extent := column["range"]:
            low, median, high = (f"{extent[part]:,.6g}" for part in ("minimum", "median", "maximum"))
            held = f"{low} to {high} {column['unit']}".strip() + f", median {median}"
        else:
            held = listed([row.reading for row in self.values], 4)
        return f"{held}; {column['missing']:,} missing" if column["missing"] else held

    def answers(self) -> ColumnAnswers:
        """What was said of it before, with only what the admin has now changed."""
        meaning, said = self.changed("meaning"), self.said
        if meaning == IGNORED:
            return ColumnAnswers(role=IGNORED)
        if meaning == LABEL:
            return ColumnAnswers()
        if meaning in KNOWN:
            return ColumnAnswers(role="feature", finding=meaning)
        if meaning in KINDS:
            said = ColumnAnswers("feature", ORDINARY, said.label, kind=meaning)
        if (label := self.changed("label")) is not None:
            said = replace(said, label=label or None)
        if meaning:  # the unit and the values on the page were those of its old meaning
            return said
        if (unit := self.changed("unit")) is not None:
            said = replace(said, unit=unit if self.ordinary else unit or None)
        values = dict(said.values)
        for each in self.read["values"]:
            if (typed := self.changed(key_of(each["value"]))) is not None:
                values[each["value"]] = typed or (MISSING if self.ordinary else "")
        return replace(said, values={value: meaning for value, meaning in values.items() if meaning})
