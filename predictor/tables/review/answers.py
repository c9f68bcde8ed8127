"""Defines and validates the admin's answers about a file. docs/codebook.md gives their JSON.

Columns are keyed by their `source` in the reading, and replies by their question's `id`.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Self

from predictor.clinical.known import KNOWN
from predictor.tables import words
from predictor.tables.limits import LONGEST_NAME, MOST_COLUMNS

if TYPE_CHECKING:
    from predictor.tables.table import Table

ORDINARY = "ordinary"  # as a column's finding: none of the known ones
ROLES = ("feature", "ignored")
KINDS = ("number", "category")
OVERRULE = "overrule"  # the topic of questions that let the admin overrule a file's evidence
KEEP = "keep"  # the id of the question about the file's own columns; its reply gives each one a role
TOPICS = (
    *("encoding", "repeated_forms", "subtotals", "order", "label", "identity", "blanks", KEEP),
    *("identifier", "values", "range", "grades"),
    *("decimal_mark", "unit", "unreadable", "impossible", "bounds", "outliers"),
    *("classes", "unlabelled", OVERRULE, "predicted", "direction", "leak", "repeats", "same_patient"),
    *(f"meaning.{name}" for name, each in KNOWN.items() if each.options),
)

Reply = str | Mapping[str, str]


class InvalidAnswers(ValueError):
    """Is raised for an answer that cannot be used. `field` is its path, such as "columns.HR.finding"."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class ColumnAnswers:
    """Holds the admin's answers about one column. Where a field is None, the review decides."""

    role: str | None = None  # one of ROLES
    finding: str | None = None  # a known finding's name, or ORDINARY
    label: str | None = None  # of an ordinary column
    unit: str | None = None  # an ordinary number's, or the one that the file gives a known finding in
    kind: str | None = None  # of an ordinary column: one of KINDS
    values: Mapping[str, str] = field(default_factory=dict)  # to an option or MISSING; outranks a reply

    @classmethod
    def from_json(cls, given: object, path: str) -> Self:
        column = _object(given, path, [each.name for each in fields(cls)])
        return cls(
            role=_choice(column.get("role"), f"{path}.role", ROLES),
            finding=_choice(column.get("finding"), f"{path}.finding", [*KNOWN, ORDINARY]),
            label=_text(column.get("label"), f"{path}.label") or None,
            unit=_text(column.get("unit"), f"{path}.unit"),
            kind=_choice(column.get("kind"), f"{path}.kind", KINDS),
            values=_meanings(column.get("values"), f"{path}.values"),
        )

    def to_json(self) -> dict[str, object]:
        return {key: value for key, value in asdict(self).items() if value not in (None, {})}

    def contradicts(self, other: "ColumnAnswers") -> bool:
        """Returns whether the two read the column as different findings, or as different kinds."""
        pairs = ((self.finding, other.finding), (self.kind, other.kind))
        return any(ours and ours != theirs for ours, theirs in pairs)


@dataclass(frozen=True)
class Answers:
    label: str | None = None  # the column that holds the outcome
    coronary: bool | None = None  # whether that outcome is narrowing on angiography
    columns: Mapping[str, ColumnAnswers] = field(default_factory=dict)
    replies: Mapping[str, Reply] = field(default_factory=dict)
    afresh: bool = False  # nothing is carried over from earlier exports

    @classmethod
    def from_json(cls, given: object) -> Self:
        """Checks the shape of untrusted JSON. `check_names` checks it against the table."""
        answers = _object(given, "", [each.name for each in fields(cls)])
        coronary, afresh = (_flag(answers.get(name), name) for name in ("coronary", "afresh"))
        columns = {
            source: ColumnAnswers.from_json(column, f"columns.{source}")
            for source, column in _object(answers.get("columns"), "columns").items()
        }
        replies = {
            id: (_meanings if isinstance(reply, Mapping) else _text)(reply, f"replies.{id}")
            for id, reply in _object(answers.get("replies"), "replies").items()
        }
        given_replies = {id: reply for id, reply in replies.items() if reply}
        label = _text(answers.get("label"), "label") or None
        return cls(label, coronary, columns, given_replies, bool(afresh))

    def to_json(self) -> dict[str, object]:
        return {
            "label": self.label,
            "coronary": self.coronary,
            "columns": {source: column.to_json() for source, column in self.columns.items()},
            "replies": {
                id: reply if isinstance(reply, str) else dict(reply) for id, reply in self.replies.items()
            },
            **({"afresh": True} if self.afresh else {}),
        }

    @property
    def may_be_coronary(self) -> bool:
        """Tells whether the admin has said that the outcome is coronary, or has not yet said what it is."""
        return self.coronary is not False

    @property
    def encoding(self) -> str:
        reply = self.replies.get("encoding")
        return reply if isinstance(reply, str) else ""

    def role_of(self, source: str) -> str | None:
        """Returns the role that the admin gave a column, by itself or in reply to `keep`."""
        said, kept = self.columns.get(source), self.replies.get(KEEP, {})
        return (said and said.role) or (None if isinstance(kept, str) else kept.get(source))

    def filled_in_from(self, earlier: "Answers") -> Self:
        """Returns these answers, with the `earlier` ones wherever these say nothing."""
        label = self.label or self.replies.get("label")
        claimed = {said.finding for said in self.columns.values() if said.finding in KNOWN}
        columns, superseded = dict(self.columns), set()
        for source, before in earlier.columns.items():
            now = self.columns.get(source, ColumnAnswers())
            moved = before.finding in claimed and now.finding != before.finding
            if source == label or moved or (before.finding and now.contradicts(before)):
                superseded.add(source)
            else:
                given = now.to_json() | {"role": self.role_of(source) or before.role}
                given["values"] = _overlaid(before.values, now.values)
                columns[source] = ColumnAnswers.from_json(before.to_json() | given, f"columns.{source}")
        if earlier.label and (label not in (None, earlier.label) or self.role_of(earlier.label)):
            superseded.add(earlier.label)
        replies = dict(self.replies)
        for id, reply in earlier.replies.items():
            if id.partition(":")[2] not in superseded:
                own = replies.setdefault(id, reply)
                if not (isinstance(own, str) or isinstance(reply, str)):
                    replies[id] = _overlaid(reply, own)
        return replace(
            self,
            label=self.label if label or earlier.label in superseded else earlier.label,
            coronary=earlier.coronary if self.coronary is None else self.coronary,
            columns=columns,
            replies=replies,
        )

    def check_names(self, table: "Table") -> None:
        """Raises InvalidAnswers if an answer names a column or a question that the table cannot have."""
        sources = table.headers
        for source in self.columns:
            if source not in sources:
                raise InvalidAnswers(f"columns.{source}", "The file has no such column.")
        # A reply to a question that other answers have since made needless is harmless.
        for id in self.replies:
            topic, _, source = id.partition(":")
            if topic not in TOPICS or (source and source not in sources):
                raise InvalidAnswers(f"replies.{id}", "There is no such question.")
        kept = self.replies.get(KEEP, {})
        if isinstance(kept, str) or not (kept.keys() <= sources and set(kept.values()) <= set(ROLES)):
            message = f"Must be an object that gives columns of the file a role: {' or '.join(ROLES)}."
            raise InvalidAnswers(f"replies.{KEEP}", message)

    def without_values_of(self, sources: Collection[str]) -> Self:
        """Drops the meanings given to these columns' values, which may be names of people."""
        return replace(
            self,
            columns={
                source: replace(said, values={}) if source in sources else said
                for source, said in self.columns.items()
            },
            replies={
                id: reply
                for id, reply in self.replies.items()
                if isinstance(reply, str) or id.partition(":")[2] not in sources
            },
        )

    def fitting(self, table: "Table") -> Self:
        """Drops the answers about columns and values that the table lacks, as after a change of encoding."""
        columns = {column.source: column for column in table.columns}

        def present(source: str, meanings: Mapping[str, str]) -> dict[str, str]:
            return {value: meaning for value, meaning in meanings.items() if columns[source].holds(value)}

        replies: dict[str, Reply] = {}
        for id, reply in self.replies.items():
            topic, _, source = id.partition(":")
            if source in columns:
                replies[id] = reply if isinstance(reply, str) else present(source, reply)
            elif id == KEEP and not isinstance(reply, str):
                replies[id] = {source: role for source, role in reply.items() if source in columns}
            elif id == "encoding" and not table.encoding:
                continue
            elif not source and (topic != "label" or reply in list(columns)):
                replies[id] = reply
        return replace(
            self,
            label=self.label if self.label in columns else None,
            columns={
                source: replace(said, values=present(source, said.values))
                for source, said in self.columns.items()
                if source in columns
            },
            replies=replies,
        )


def _overlaid(earlier: Mapping[str, str], later: Mapping[str, str]) -> dict[str, str]:
    """Merges two sets of meanings. The later one wins, however each spells a value."""
    replaced = set(map(words.key, later))
    return {value: name for value, name in earlier.items() if words.key(value) not in replaced} | dict(later)


def _object(given: object, path: str, keys: Collection[str] = ()) -> Mapping[str, object]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or len(given) > 10 * MOST_COLUMNS:
        raise InvalidAnswers(path or "answers", "Must be an object.")
    for key in given:
        _text(key, path or "answers")
        if keys and key not in keys:
            raise InvalidAnswers(f"{path}.{key}".lstrip("."), f"Not known. Use: {', '.join(keys)}.")
    return given


def _text(given: object, path: str) -> str | None:
    if given is None:
        return None
    # Room is left for what an id or a repeated header adds to a name.
    if not isinstance(given, str) or len(given) > LONGEST_NAME + 50 or not given.isprintable():
        raise InvalidAnswers(path, f"Must be one line of text, of at most {LONGEST_NAME} characters.")
    return given.strip()


def _flag(given: object, path: str) -> bool | None:
    if not isinstance(given, bool | None):
        raise InvalidAnswers(path, "Must be true or false.")
    return given


def _choice(given: object, path: str, choices: Collection[str]) -> str | None:
    if (text := _text(given, path)) and text not in choices:
        raise InvalidAnswers(path, f"Must be one of: {', '.join(choices)}.")
    return text or None


def _meanings(given: object, path: str) -> dict[str, str]:
    meanings = {value: _text(meaning, f"{path}.{value}") for value, meaning in _object(given, path).items()}
    return {value: meaning for value, meaning in meanings.items() if meaning}
