"""A question that the data cannot settle, as fields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django import forms
from django.utils.html import format_html

from predictor.tables.answers import OVERRULE, Reply
from predictor.tables.problems import listed, quoted
from predictor.web.admin.review.parts import Json, Part, ValueRow, column_key, key_of, labels_of, select

MOST_RADIOS = 8
FEWEST_ALIKE = 4
TITLES = {"label": "The outcome", "order": "The columns", "repeats": "Repeated rows"}


class QuestionPart(Part):
    """A proposal is marked, and is never chosen for the admin."""

    members: Sequence["QuestionPart"] = ()  # the questions that it stands for

    def __init__(self, form: forms.Form, question: Json) -> None:
        super().__init__(form, question, f"q{key_of(question['id'])}")
        path, answer = f"replies.{question['id']}", question["answer"]
        column = question["column"]
        self.title = f"Column {quoted(column)}" if column else TITLES.get(question["id"], "The whole file")
        self.column_key = column_key(column or "")
        if not question["values"]:
            self.add("reply", self._choice_field(), path)
            return
        for each in question["values"]:
            value, label = (
                each["value"],
                f"Meaning of {quoted(each['value'])} in {quoted(question['column'])}",
            )
            made = select(label, labels_of(question["options"]), (answer or {}).get(value))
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
        choices, proposed = labels_of(self.read["choices"]), self.read["proposed"]
        if len(choices) > MOST_RADIOS:
            hint = f"Suggested: {choices[proposed]}" if proposed else ""
            if proposed:  # first, where it can be found among a thousand
                choices = {proposed: choices[proposed], **choices}
            listing = select(self.title, choices, self.read["answer"])
            listing.help_text = hint
            return listing
        if proposed:
            choices[proposed] = format_html('{} <span class="tag info">Suggested</span>', choices[proposed])
        return forms.ChoiceField(
            label=self.title,
            choices=choices,
            initial=self.read["answer"],
            required=False,
            widget=forms.RadioSelect,
        )


class AlikePart(QuestionPart):
    """One answer for many columns that raise the same question, any of which may still have its own."""

    def __init__(self, form: forms.Form, members: Sequence[QuestionPart]) -> None:
        first = members[0].read
        columns = [quoted(member.read["column"]) for member in members]
        agreed = all(member.read["proposed"] == first["proposed"] for member in members)
        question = {
            **first,
            "id": f"like {first['id']}",
            "column": None,
            "message": f"They are {listed(columns)}. In the first: {first['message']}",
            "examples": [],
            "proposed": first["proposed"] if agreed else None,
        }
        super().__init__(form, question)
        self.members = members
        self.title = self.fields["reply"].label = f"{len(members):,} columns with the same question"


def gathered(form: forms.Form, parts: Sequence[QuestionPart]) -> Iterator[QuestionPart]:
    """A wide file can raise one question hundreds of times."""
    kinds: dict[object, list[QuestionPart]] = defaultdict(list)
    for part in parts:
        topic, choices = part.read["id"].partition(":")[0], tuple(labels_of(part.read["choices"]).items())
        kinds[(topic, choices) if choices and topic != OVERRULE else part.key].append(part)
    for alike in kinds.values():
        yield from [AlikePart(form, alike)] if len(alike) >= FEWEST_ALIKE else alike
