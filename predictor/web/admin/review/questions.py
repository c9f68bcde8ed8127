"""A question that the data cannot settle, as fields."""

from django import forms
from django.utils.html import format_html

from predictor.tables.answers import Reply
from predictor.tables.problems import quoted
from predictor.web.admin.review.parts import Json, Part, ValueRow, column_key, key_of, labels_of, select

MOST_RADIOS = 8
TITLES = {"label": "The outcome", "order": "The columns", "repeats": "Repeated rows"}


class QuestionPart(Part):
    """A proposal is marked, and is never chosen for the admin."""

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
            if proposed:  # first, where it can be found among a thousand
                choices = {proposed: f"{choices.pop(proposed)} (suggested)", **choices}
            return select(self.title, choices, self.read["answer"])
        if proposed:
            choices[proposed] = format_html('{} <span class="tag info">Suggested</span>', choices[proposed])
        return forms.ChoiceField(
            label=self.title,
            choices=choices,
            initial=self.read["answer"],
            required=False,
            widget=forms.RadioSelect,
        )
