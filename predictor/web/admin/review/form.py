"""From an upload's reading to a form, and from the form to the admin's answers."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from django import forms

from predictor.clinical.diagnosis import CORONARY, CORONARY_MEANING, CORONARY_NAME
from predictor.models import Dataset
from predictor.tables.answers import MISSING, Answers, ColumnAnswers
from predictor.tables.problems import Problem, quoted
from predictor.web.admin.review.columns import LABEL, ColumnPart
from predictor.web.admin.review.questions import QuestionPart, gathered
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


def _outcome_first(question: Mapping[str, Any]) -> bool:
    """The disease rates beside the other questions rest on these answers."""
    return question["id"].partition(":")[0] not in ("order", "label", "classes")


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

    def __init__(
        self,
        dataset: Dataset,
        data: Mapping[str, Any] | None = None,
        *,
        initial: Mapping[str, str] | None = None,
        opened: str | None = None,
    ) -> None:
        """`opened` is the key of a column that gets its fields however wide the file is."""
        self.before = Answers.from_json(dataset.answers)
        stated = {
            "outcome": {True: "coronary", False: "other", None: ""}[self.before.coronary],
            "outcome_name": "" if dataset.coronary else dataset.outcome_name,
            "population": dataset.population,
            "name": dataset.name,
        }
        super().__init__(data, initial={**stated, **(initial or {})})
        self.reading: dict[str, Any] = dataset.reading or {}
        self.confirming = "confirm" in self.data
        for name in STATEMENT:
            self.fields[name].required = self.confirming
        self.fields["outcome_name"].required &= self.data.get("outcome") == "other"

        self.questions, self.answered = (
            [QuestionPart(self, question) for question in sorted(self.reading[state], key=_outcome_first)]
            for state in ("questions", "answered")
        )
        self.asked = list(gathered(self, self.questions))
        questioned = {part.read["column"] for part in self.questions + self.answered if part.read["values"]}
        self.columns = [
            ColumnPart(
                self,
                column,
                self.before.columns.get(column["source"], ColumnAnswers()),
                questioned=column["source"] in questioned,
            )
            for column in self.reading["columns"]
        ]
        self.opened = opened
        for part in self.columns:
            if (
                len(self.columns) <= MOST_EDITABLE_AT_ONCE
                or part.key == opened
                or f"{part.key}-meaning" in self.data
            ):
                part.add_fields()
        self.order_fields([name for name in self.fields if name.startswith("q")])

    @property
    def counts(self) -> list[tuple[str, int]]:
        words = CORONARY.words if self.before.coronary else str
        return [(words(name), count) for name, count in self.reading["label"]["counts"].items()]

    @cached_property
    def rate_heading(self) -> str:
        """The rates are of "present", or of the rarer of two other classes.

        The label's `counts` cannot say which, because PostgreSQL does not keep an object's keys in order.
        """
        if self.before.coronary:
            return "With disease"
        sizes: Counter[str] = Counter()
        for each in next(part.read["values"] for part in self.columns if part.meaning == LABEL):
            if each["meaning"] != MISSING:
                sizes[each["meaning"]] += each["count"]
        event = CORONARY.classes[1] if sizes.keys() <= set(CORONARY.classes) else sizes.most_common()[-1][0]
        return f"Outcome {quoted(event)}"

    @property
    def problems(self) -> list[Problem]:
        return [Problem(**problem) for problem in self.reading["problems"]]

    @property
    def notes(self) -> list[Problem]:
        return [Problem(**note) for note in self.reading["notes"]]

    @property
    def answers_matter(self) -> bool:
        """Whether an earlier answer is wrong, or may be what an open question is about."""
        asked = {part.read["column"] for part in self.questions}
        return any(part.has_errors or part.read["column"] in asked for part in self.answered)

    @property
    def statement(self) -> dict[str, Any]:
        stated = {name: " ".join(self.cleaned_data[name].split()) for name in STATEMENT}
        return {"coronary": stated.pop("outcome") == "coronary", **stated}

    @property
    def answers(self) -> Answers:
        label, replies = self.before.label, dict(self.before.replies)
        columns = {part.source: part.answers() for part in self.columns}
        for question in self.asked:
            if question.members and (for_all := question.reply()):
                replies |= {member.read["id"]: for_all for member in question.members}
        for question in self.questions + self.answered:
            if (reply := question.reply()) is not None:
                replies[question.read["id"]] = reply
                if question.read["values"]:  # or the column's own would outrank them
                    columns[question.read["column"]] = replace(columns[question.read["column"]], values={})
        for part in self.columns:
            if meaning := part.changed("meaning"):
                # What was asked about the column's old meaning says nothing of its new one.
                replies = {id: reply for id, reply in replies.items() if id.partition(":")[2] != part.source}
                if meaning == LABEL:
                    label = part.source
                elif part.meaning == LABEL:
                    label = None if label == part.source else label
                    replies = {
                        id: reply for id, reply in replies.items() if (id, reply) != ("label", part.source)
                    }
        return Answers(
            label,
            {"coronary": True, "other": False}.get(self.cleaned_data["outcome"]),
            {source: said for source, said in columns.items() if said != ColumnAnswers()},
            {id: reply for id, reply in replies.items() if reply},
        )

    def clean(self) -> None:
        for part in [part for part in self.columns if part.changed("meaning") == LABEL][1:]:
            self.add_error(part.fields["meaning"].name, "Only one column can be the outcome.")

    def show_refusal(self, fault: str, *, unconfirmed: bool) -> None:
        """Puts what the last reading refused beside the fields. `fault` may start with an answer's path."""
        if not self.is_valid() and not self.is_bound:
            self.cleaned_data = {}  # `add_error` expects it
        if fault:
            parts = [*self.questions, *self.answered, *self.columns]
            paths = {path: name for part in parts for path, name in part.paths.items()}
            path = max((path for path in paths if fault.startswith(f"{path}: ")), key=len, default=None)
            self.add_error(paths[path] if path else None, fault.removeprefix(f"{path}: "))
        elif unconfirmed:
            for question in self.asked:
                self.add_error(question.first_unanswered, "Answer this before you confirm.")
            for problem in self.problems:
                self.add_error(None, str(problem))
