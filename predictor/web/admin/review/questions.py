"""Builds the parts of the review form that ask its questions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from django import forms
from django.utils.html import format_html

from predictor.tables.problems import listed, quoted
from predictor.tables.review.answers import OVERRULE, Reply
from predictor.tables.review.reading import Question
from predictor.web.admin.review.parts import Part, ValueRow, column_key, key_of, labels_of, select

MOST_RADIOS = 8
FEWEST_ALIKE = 4
TITLES = {
    "encoding": "The file's letters",
    "label": "The outcome",
    "order": "The columns",
    "repeated_forms": "Forms that were filled in more than once",
    "subtotals": "Totals within the table",
    "repeats": "Repeated rows",
}


def _meanings(reply: Reply | None) -> Mapping[str, str]:
    return {} if reply is None or isinstance(reply, str) else reply


class QuestionPart(Part):
    """Holds the fields of one question. Its proposal is marked, but is never chosen for the admin."""

    members: Sequence["QuestionPart"] = ()  # the questions that it stands for

    def __init__(self, form: forms.Form, question: Question) -> None:
        super().__init__(form, f"q{key_of(question.id)}", question.values)
        self.question, path, column = question, f"replies.{question.id}", question.column
        self.given, self.proposed = _meanings(question.answer), _meanings(question.proposed)
        self.title = f"Column {quoted(column)}" if column else TITLES.get(question.id, "The whole file")
        self.column_key = column_key(column or "")
        if not question.values:
            self.add("reply", self._choice_field(), path)
        for each in question.values:
            label = f"Meaning of {quoted(each.value)} in {quoted(column or '')}"
            made = select(label, labels_of(question.options), self.given.get(each.value))
            if self.proposed:
                made.widget.attrs["data-suggested"] = self.proposed[each.value]
            self.add(key_of(each.value), made, f"{path}.{each.value}")
        if self.proposed:
            accept = forms.BooleanField(label="I have checked the suggestions: use them", required=False)
            self.add("accept", accept)

    @property
    def values(self) -> list[ValueRow]:
        labels = labels_of(self.question.options)
        return [
            ValueRow(each, labels.get(self.proposed.get(each.value, ""), ""), self.fields[key_of(each.value)])
            for each in self.counted
        ]

    @property
    def first_unanswered(self) -> str:
        blank = (name for name in self.paths.values() if not self.form[name].value())
        return next(blank, next(iter(self.paths.values())))

    def reply(self) -> Reply | None:
        """Returns the admin's new reply, or None if they have changed nothing."""
        if not self.counted:
            return self.changed("reply")
        changes = {each.value: self.changed(key_of(each.value)) for each in self.counted}
        now = {**self.given, **{value: meaning for value, meaning in changes.items() if meaning is not None}}
        accepted = self.proposed if self.typed("accept") else {}
        now = {**accepted, **{value: meaning for value, meaning in now.items() if meaning}}
        return None if now == self.given else now

    def _choice_field(self) -> forms.Field:
        choices, proposed = labels_of(self.question.choices), str(self.question.proposed or "")
        answer = str(self.question.answer or "")
        if len(choices) > MOST_RADIOS:
            # The suggestion comes first, where it can be found among a thousand.
            listing = select(
                self.title, {proposed: choices[proposed], **choices} if proposed else choices, answer
            )
            listing.help_text = format_html("Suggested: {}", choices[proposed]) if proposed else ""
            return listing
        if proposed:
            choices[proposed] = format_html('{} <span class="tag info">Suggested</span>', choices[proposed])
        return forms.ChoiceField(
            label=self.title, choices=choices, initial=answer, required=False, widget=forms.RadioSelect
        )


class SharedQuestionPart(QuestionPart):
    """Takes one answer for many columns that raise the same question. Each may still be given its own."""

    def __init__(self, form: forms.Form, members: Sequence[QuestionPart]) -> None:
        first = members[0].question
        columns = [quoted(member.question.column or "") for member in members]
        agreed = all(member.question.proposed == first.proposed for member in members)
        question = replace(
            first,
            id=f"like {first.id}",
            column=None,
            message=f"They are {listed(columns)}. In the first: {first.message}",
            examples=(),
            proposed=first.proposed if agreed else None,
        )
        super().__init__(form, question)
        self.members = members
        self.title = self.fields["reply"].label = f"{len(members):,} columns with the same question"


def grouped(form: forms.Form, parts: Sequence[QuestionPart]) -> Iterator[QuestionPart]:
    """Groups the same question about many columns into one, as a wide file can raise it hundreds of times."""
    kinds: dict[object, list[QuestionPart]] = defaultdict(list)
    for part in parts:
        topic, choices = part.question.topic, part.question.choices
        kinds[(topic, choices) if choices and topic != OVERRULE else part.key].append(part)
    for alike in kinds.values():
        yield from [SharedQuestionPart(form, alike)] if len(alike) >= FEWEST_ALIKE else alike
