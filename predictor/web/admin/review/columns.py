"""Builds the part of the review form that shows how one column is read, and lets the admin change that."""

from collections.abc import Collection
from dataclasses import replace

from django import forms

from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import number_words
from predictor.clinical.known import KNOWN
from predictor.tables import words
from predictor.tables.cells.vocabulary import plain_meaning
from predictor.tables.codebook.record import MISSING
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.problems import listed, quoted
from predictor.tables.review.answers import KINDS, ORDINARY, ColumnAnswers
from predictor.tables.review.reading import ColumnReading
from predictor.web.admin.review.parts import (
    Part,
    QuickSelect,
    ValueRow,
    column_key,
    key_of,
    labels_of,
    select,
)

IGNORED, LABEL, FEATURE = "ignored", "label", "feature"
MEANINGS = [
    (IGNORED, "Leave it out"),
    (LABEL, "The outcome"),
    ("An ordinary column", [("number", "Numbers"), ("category", "Categories")]),
    ("A known finding", [(name, finding.label) for name, finding in KNOWN.items()]),
]


def _text(label: str, initial: str) -> forms.Field:
    return forms.CharField(label=label, initial=initial, required=False, max_length=LONGEST_NAME)


class ColumnPart(Part):
    def __init__(
        self, form: forms.Form, read: ColumnReading, saved: ColumnAnswers, *, questioned: Collection[str]
    ) -> None:
        """Builds the part. The values in `questioned` get their meanings in a question, and not here."""
        super().__init__(form, column_key(read.source), read.values)
        self.read, self.source, self.saved, self.questioned = read, read.source, saved, questioned
        self.ordinary = read.finding == ORDINARY
        self.meaning = read.finding or read.role
        if self.ordinary:
            self.meaning = "number" if read.kind == "number" else "category"
        self.wanted = self.meaning  # what its fields are for
        if read.role != LABEL:
            used = forms.BooleanField(
                label=f"Use {quoted(self.source)}", initial=read.role == FEATURE, required=False
            )
            self.add("used", used, f"columns.{self.source}.role")

    def add_fields(self, wanted: str | None) -> None:
        """Adds the column's fields: for its saved meaning, or for a `wanted` one that is not yet saved."""
        path, of = f"columns.{self.source}", quoted(self.source)
        meaning = forms.ChoiceField(
            label=f"Read {of} as", choices=MEANINGS, initial=self.meaning, required=False, widget=QuickSelect
        )
        # Choosing a finding brings up its unit or its options at once, so that one pass is enough.
        meaning.widget.attrs |= {"hx-get": f"?column={self.key}", "hx-target": f"#{self.key}-reading"}
        self.add("meaning", meaning, path, *(f"{path}.{part}" for part in ("finding", "kind", "values")))
        self.wanted = wanted or self.meaning
        if self.wanted != self.meaning:
            self._add_fields_of_another_meaning()
            return
        if self.ordinary:
            self.add("label", _text(f"Label of {of}", self.read.label), f"{path}.label")
        if self.meaning == "number":
            self.add("unit", _text(f"Unit of {of}", self.read.unit), f"{path}.unit")
        else:
            self._add_units(self.read.units, self.saved.unit)
        options = labels_of(self.read.options)
        for each in self.counted if options else ():
            if each.value in self.questioned:
                continue
            label = f"Meaning of {quoted(each.value)} in {of}"
            if self.ordinary:
                shown = "" if each.meaning == MISSING else options.get(each.meaning or "", each.value)
                self._add_value(each.value, _text(label, shown))
            else:
                self._add_value(each.value, select(label, options, each.meaning))

    def _add_fields_of_another_meaning(self) -> None:
        finding = KNOWN.get(self.wanted)
        options = {option.name: option.label for option in finding.options} if finding else {}
        if self.wanted == LABEL:
            options = {name: f"Disease {name}" for name in CORONARY_CLASSES}
        self._add_units(tuple(finding.factors) if finding else (), None)
        for each in self.counted if options else ():
            plain = plain_meaning(self.wanted, self.source, words.key(each.value)) if finding else None
            label = f"Meaning of {quoted(each.value)} in {quoted(self.source)}"
            self._add_value(each.value, select(label, options | {MISSING: "Not recorded"}, plain))

    def _add_units(self, units: tuple[str, ...], saved: str | None) -> None:
        if len(units) > 1:
            made = select(
                f"Unit of {quoted(self.source)}", {unit: unit for unit in units}, saved, "As detected"
            )
            self.add(self._named("unit"), made, f"columns.{self.source}.unit")

    def _add_value(self, value: str, made: forms.Field) -> None:
        self.add(self._named(key_of(value)), made, f"columns.{self.source}.values.{value}")

    def _named(self, part: str) -> str:
        """Names a field after its meaning, so that any fields sent for the old meaning are ignored."""
        return part if self.wanted == self.meaning else f"{self.wanted}-{part}"

    @property
    def unit_field(self) -> forms.BoundField | None:
        return self.fields.get(self._named("unit"))

    @property
    def values(self) -> list[ValueRow]:
        labels = {
            each.value: each.value if self.meaning == LABEL else each.label for each in self.read.options
        }
        return [
            ValueRow(
                each, labels.get(each.meaning or "", ""), self.fields.get(self._named(key_of(each.value)))
            )
            for each in self.counted
        ]

    @property
    def contents(self) -> str:
        """Summarises the column's values in one line, or says why it is left out."""
        read = self.read
        if read.ignored_because:
            return read.ignored_because
        if extent := read.range:
            held = f"{number_words(extent.minimum)} to {number_words(extent.maximum)} {read.unit}".strip()
            held += f", median {number_words(extent.median)}"
        else:
            held = listed([row.reading for row in self.values], 4)
        return f"{held}; {read.missing:,} missing" if read.missing else held

    @property
    def new_meaning(self) -> str | None:
        """Returns the finding, kind or outcome that the admin has now chosen, or None if it is unchanged."""
        meaning = self.changed("meaning")
        return None if meaning == IGNORED else meaning or None

    @property
    def new_role(self) -> str | None:
        """Returns FEATURE or IGNORED if the admin has now ticked or unticked the column, or else None."""
        if self.changed("meaning") == IGNORED:
            return IGNORED
        if "used" not in self.fields or "columns_listed" not in self.form.data or self.new_meaning == LABEL:
            return None
        used = bool(self.typed("used"))
        return None if used == (self.read.role == FEATURE) else FEATURE if used else IGNORED

    def answers(self) -> ColumnAnswers:
        """Returns the saved answers with the admin's changes. Unticking it changes only its role."""
        edited = self._edited()
        return replace(edited, role=self.new_role or edited.role)

    def _edited(self) -> ColumnAnswers:
        meaning, saved = self.new_meaning, self.saved
        if meaning == LABEL or meaning in KNOWN:
            typed = {each.value: self.typed(self._named(key_of(each.value))) for each in self.counted}
            saved = ColumnAnswers(values={value: name for value, name in typed.items() if name})
            unit = self.typed(self._named("unit")) or None
            return saved if meaning == LABEL else replace(saved, role=FEATURE, finding=meaning, unit=unit)
        if meaning in KINDS:
            return ColumnAnswers(FEATURE, ORDINARY, saved.label, kind=meaning)
        if (label := self.changed("label")) is not None:
            saved = replace(saved, label=label or None)
        if (unit := self.changed("unit")) is not None:
            saved = replace(saved, unit=unit if self.ordinary else unit or None)
        values = dict(saved.values)
        for each in self.counted:
            if (now := self.changed(key_of(each.value))) is not None:
                values[each.value] = now or (MISSING if self.ordinary else "")
        if values != saved.values and self.meaning != LABEL:
            # Otherwise the reader may leave the column out for its new values, and so forget them.
            saved = replace(saved, role=FEATURE)
        return replace(saved, values={value: meaning for value, meaning in values.items() if meaning})
