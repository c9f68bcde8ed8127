"""How a column is read, as fields that can change it."""

from dataclasses import replace

from django import forms

from predictor.clinical.known import KNOWN
from predictor.tables.answers import KINDS, MISSING, ORDINARY, ColumnAnswers
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.problems import listed, quoted
from predictor.web.admin.review.parts import Json, Part, ValueRow, column_key, key_of, labels_of, select

IGNORED, LABEL = "ignored", "label"
MEANINGS = [
    (IGNORED, "Leave it out"),
    (LABEL, "The outcome"),
    ("An ordinary column", [("number", "Numbers"), ("category", "Categories")]),
    ("A known finding", [(name, finding.label) for name, finding in KNOWN.items()]),
]


def _text(label: str, initial: str) -> forms.Field:
    return forms.CharField(label=label, initial=initial, required=False, max_length=LONGEST_NAME)


class ColumnPart(Part):
    def __init__(self, form: forms.Form, column: Json, said: ColumnAnswers, *, questioned: bool) -> None:
        """`questioned` says that its values get their meanings in a question, and not here."""
        super().__init__(form, column, column_key(column["source"]))
        self.said, self.questioned = said, questioned
        self.source: str = column["source"]
        self.ordinary = column["finding"] == ORDINARY
        self.meaning: str = column["finding"] or column["role"]
        if self.ordinary:
            self.meaning = "number" if column["kind"] == "number" else "category"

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
            self.add("unit", select(f"Unit of {of}", units, self.said.unit, "As detected"), f"{path}.unit")
        options = labels_of(column["options"])
        for each in () if self.questioned else column["values"]:
            value, label = each["value"], f"Meaning of {quoted(each['value'])} in {of}"
            if self.ordinary:
                made = _text(label, "" if each["meaning"] == MISSING else options.get(each["meaning"], value))
            else:
                made = select(label, options, each["meaning"])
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
        if values != said.values and self.meaning != LABEL:
            # Otherwise the reader may leave the column out for its new values, and so forget them.
            said = replace(said, role="feature")
        return replace(said, values={value: meaning for value, meaning in values.items() if meaning})
