"""Builds the review form from an upload's reading, and turns what is sent into the admin's answers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from django import forms

from predictor.clinical.diagnosis import CORONARY, CORONARY_MEANING, CORONARY_NAME, Outcome
from predictor.models import Dataset
from predictor.services.datasets.uploads import Statement
from predictor.services.errors import FieldError
from predictor.tables import words
from predictor.tables.problems import quoted
from predictor.tables.review.answers import KEEP, Answers, ColumnAnswers, Reply
from predictor.tables.review.reading import Question, Reading
from predictor.web.admin.review.columns import LABEL, ColumnPart
from predictor.web.admin.review.questions import QuestionPart, grouped
from predictor.web.forms import Form, hinted

STATEMENT = ("outcome", "outcome_name", "population", "name")
# A wider file's columns get their fields one at a time, as the admin opens them.
MOST_EDITABLE_AT_ONCE = 60
OUTCOMES = {
    "coronary": hinted(CORONARY_NAME, f"{CORONARY_MEANING}, at the time of the findings."),
    "other": hinted("Something else", "Such as a later heart attack, or another diagnosis."),
}


def _longest(field: str) -> int | None:
    return getattr(Dataset._meta.get_field(field), "max_length", None)


def _outcome_first(question: Question) -> bool:
    """Sorts the questions about the outcome first, as the disease rates beside the others rest on them."""
    return question.topic not in ("encoding", "order", "label", "classes")


class ReviewForm(Form):
    outcome = forms.ChoiceField(
        label="What is the outcome?",
        help_text="This decides how results are worded, and which datasets can be combined.",
        choices=OUTCOMES,
        widget=forms.RadioSelect,
        error_messages={"required": "Say what the outcome is."},
    )
    outcome_name = forms.CharField(
        label="Name of the outcome",
        help_text="As clinicians should read it, such as “Heart disease within ten years”.",
        max_length=_longest("outcome_name"),
        error_messages={"required": "Name the outcome."},
    )
    population = forms.CharField(
        label="Who are these patients?",
        help_text="Where, when and why they were seen. Clinicians read this on a model's facts page.",
        max_length=_longest("population"),
        widget=forms.Textarea({"rows": 2}),
        error_messages={"required": "Say who the patients are."},
    )
    name = forms.CharField(
        label="Name of the dataset",
        max_length=_longest("name"),
        error_messages={"required": "Name the dataset."},
    )
    keep = forms.BooleanField(
        label="I have looked at the columns. None that is ticked could identify a patient", required=False
    )

    def __init__(
        self,
        dataset: Dataset,
        data: Mapping[str, object] | None = None,
        *,
        opened: str | None = None,
        wanted: str | None = None,
    ) -> None:
        """Builds the form. The column `opened` gets fields for its `wanted` meaning, even in a wide file."""
        self.before = Answers.from_json(dataset.answers)
        stated = {
            "outcome": {True: "coronary", False: "other", None: ""}[self.before.coronary],
            "outcome_name": "" if dataset.coronary else dataset.outcome_name,
            "population": dataset.population,
            "name": dataset.name,
        }
        super().__init__(data, initial=stated)
        self.reading = dataset.read_as or Reading()
        # Another outcome's classes are the file's own, and are shown as they are written.
        self.stated_outcome = CORONARY if self.before.coronary else Outcome(dataset.outcome_name, ())
        self.confirming = "confirm" in self.data
        for name in STATEMENT:
            self.fields[name].required = self.confirming
        self.fields["outcome_name"].required &= self.data.get("outcome") == "other"

        # The columns' own ticks stand for the values of the question on which to keep.
        self.unchecked = next((each for each in self.reading.questions if each.id == KEEP), None)
        self.questions, self.answered = (
            [QuestionPart(self, each) for each in sorted(questions, key=_outcome_first) if each.id != KEEP]
            for questions in (self.reading.questions, self.reading.answered)
        )
        self.asked = list(grouped(self, self.questions))
        questioned: dict[str | None, set[str]] = defaultdict(set)
        for question in self.questions + self.answered:
            questioned[question.question.column].update(each.value for each in question.counted)
        self.columns = [
            ColumnPart(
                self,
                each,
                self.before.columns.get(each.source, ColumnAnswers()),
                questioned=questioned[each.source],
            )
            for each in self.reading.columns
        ]
        self.opened = opened
        for part in self.columns:
            sent = self.data.get(f"{part.key}-meaning")
            if len(self.columns) <= MOST_EDITABLE_AT_ONCE or part.key == opened or sent is not None:
                part.add_fields(sent or (wanted if part.key == opened else None))
        self.order_fields([name for name in self.fields if name.startswith("q")])

    @property
    def open_count(self) -> int:
        return len(self.asked) + bool(self.unchecked)

    @property
    def counts(self) -> list[tuple[str, int]]:
        return [(self.stated_outcome.words(name), count) for name, count in self.reading.counts.items()]

    @property
    def rate_heading(self) -> str:
        event = self.reading.event or CORONARY.classes[1]
        return "With disease" if event in self.stated_outcome.classes else f"Outcome {quoted(event)}"

    @property
    def unfold_answered(self) -> bool:
        """Tells whether any answered question has an error, or shares a column with an open one."""
        asked = {part.question.column for part in self.questions}
        return any(part.has_errors or part.question.column in asked for part in self.answered)

    @property
    def statement(self) -> Statement:
        name, outcome, population = (
            " ".join(self.cleaned_data[name].split()) for name in ("name", "outcome_name", "population")
        )
        return Statement(
            name, CORONARY_NAME if self.cleaned_data["outcome"] == "coronary" else outcome, population
        )

    @property
    def answers(self) -> Answers:
        label, replies = self.before.label, self._replies()
        columns = {part.source: part.answers() for part in self.columns}
        renewed = {part.source: meaning for part in self.columns if (meaning := part.new_meaning)}
        for part in self.questions + self.answered:
            source = part.question.column or ""
            if part.counted and part.reply() is not None and source not in renewed:
                # The column's own meanings for these values would outrank the reply.
                asked = {words.key(each.value) for each in part.counted}
                others = {
                    value: name
                    for value, name in columns[source].values.items()
                    if words.key(value) not in asked
                }
                columns[source] = replace(columns[source], values=others)
        # What was asked about a column's old meaning says nothing of its new one.
        replies = {id: reply for id, reply in replies.items() if id.partition(":")[2] not in renewed}
        reticked = {part.source for part in self.columns if part.new_role}
        for id in [id for id, reply in replies.items() if reply == "ignore"]:
            if id.partition(":")[2] in reticked:  # the tick outranks an earlier reply to leave the column out
                del replies[id]
        changed = {*renewed, *reticked}
        if isinstance(kept := replies.get(KEEP), Mapping):
            replies[KEEP] = {source: role for source, role in kept.items() if source not in changed}
        if self.reading.label in changed:
            label = None
            replies.pop("label", None)
        return Answers(
            next((source for source, meaning in renewed.items() if meaning == LABEL), label),
            {"coronary": True, "other": False}.get(self.cleaned_data["outcome"]),
            {source: said for source, said in columns.items() if said != ColumnAnswers()},
            {id: reply for id, reply in replies.items() if reply},
            self.before.afresh,
        )

    def _replies(self) -> dict[str, Reply]:
        replies = dict(self.before.replies)
        for part in self.asked:
            if part.members and (for_all := part.reply()):
                replies |= {member.question.id: for_all for member in part.members}
        for part in self.questions + self.answered:
            if (reply := part.reply()) is not None:
                replies[part.question.id] = reply
        if self.unchecked and self.cleaned_data["keep"]:
            before = replies.get(KEEP)
            earlier = before if isinstance(before, Mapping) else {}
            replies[KEEP] = {**earlier, **{each.value: "feature" for each in self.unchecked.values}}
        return replies

    def clean(self) -> None:
        for part in [part for part in self.columns if part.changed("meaning") == LABEL][1:]:
            self.add_error(part.fields["meaning"].name, "Only one column can be the outcome.")

    def show_errors(self, errors: Sequence[FieldError], *, unconfirmed: bool) -> None:
        """Shows beside the fields what the last reading refused, or what kept it from being confirmed."""
        if not self.is_valid() and not self.is_bound:
            self.cleaned_data = {}  # `add_error` expects it
        parts = [*self.questions, *self.answered, *self.columns]
        fields = {f"answers.{path}": name for part in parts for path, name in part.paths.items()}
        for error in errors:
            self.add_error(fields.get(error.field or ""), error.message)
        if unconfirmed and not errors:
            for part in self.asked:
                self.add_error(part.first_unanswered, "Answer this before you confirm.")
            if self.unchecked:
                self.add_error("keep", "Tick this before you confirm.")
            for problem in self.reading.problems:
                self.add_error(None, str(problem))
