"""Links an audit event to the pages that its subject names. Events hold only text, so it parses that."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.urls import reverse

from predictor.models import AuditEvent, Dataset, Team, User
from predictor.services.audit import ID, Action
from predictor.services.work_ups.disclosures import LISTS

UUID = ID.pattern
PAGES = {  # a pattern's groups are its page's arguments
    "batch": rf"batch ({UUID})",
    "result": rf"({UUID})",
    "admin:dataset": r"dataset (\d+)",
    "admin:run": r"training run (\d+)",
    "admin:version": r"([-a-zA-Z0-9_]+) version (\d+)",
}
NAMED = re.compile("|".join(rf"(?<!\S)(?:{pattern})(?![\w-])" for pattern in PAGES.values()))

# Where a subject holds a user's or a team's name. Other words could be names by chance.
USER = r"(?P<user>\S+)"
NAMES = {
    Action.USER_ADDED: rf"{USER} as .*",
    **dict.fromkeys([Action.ROLE_CHANGED, Action.NAME_CHANGED], rf"{USER} to .*"),
    Action.MEMBER_ADDED: rf"{USER} in (?P<team>.*)",
    Action.MEMBER_REMOVED: rf"{USER} from (?P<team>.*)",
    **dict.fromkeys([Action.TEAM_ADDED, Action.TEAM_REMOVED], r"(?P<team>.*)"),
    Action.TEAM_RENAMED: r".* to (?P<team>.*)",
    **dict.fromkeys([Action.TOKEN_ISSUED, Action.TOKEN_REVOKED], rf"\S+ for {USER}"),
    **dict.fromkeys([Action.IDENTITY_LINKED, Action.IDENTITY_UNLINKED], rf"{USER} at .*"),
    **dict.fromkeys([Action.USER_DEACTIVATED, Action.USER_REACTIVATED, Action.LOCKOUT_LIFTED], USER),
    **dict.fromkeys([Action.PASSWORD_SET, Action.PASSWORD_CHANGE_FAILED], USER),
}


@dataclass(frozen=True)
class LinkedText:
    text: str
    url: str = ""


@dataclass(frozen=True)
class EventRow:
    event: AuditEvent
    actor_url: str
    subject: list[LinkedText]
    work_ups: list[LinkedText]  # those that a list showed, in place of a subject


def rows(events: Iterable[AuditEvent]) -> list[EventRow]:
    linker = _Linker()
    return [linker.row(event) for event in events]


class _Linker:
    def __init__(self) -> None:
        self.ids = {
            "user": dict(User.objects.values_list("username", "pk")),
            "team": dict(Team.objects.values_list("name", "pk")),
        }
        self.datasets = {str(pk) for pk in Dataset.objects.values_list("pk", flat=True)}

    def row(self, event: AuditEvent) -> EventRow:
        actor = self._url_of_name("user", event.actor)
        if event.action in LISTS and (keys := re.findall(UUID, event.subject)):
            return EventRow(
                event, actor, [], [LinkedText(key[:8], reverse("result", args=[key])) for key in keys]
            )
        words, done = [], 0
        for (start, end), url in self._links(event):
            words += [LinkedText(event.subject[done:start]), LinkedText(event.subject[start:end], url)]
            done = end
        return EventRow(event, actor, [*words, LinkedText(event.subject[done:])], [])

    def _links(self, event: AuditEvent) -> list[tuple[tuple[int, int], str]]:
        pattern = NAMES.get(Action(event.action))
        if pattern and (names := re.fullmatch(pattern, event.subject)):
            return [
                (names.span(kind), self._url_of_name(kind, name)) for kind, name in names.groupdict().items()
            ]
        return [(found.span(), self._url_of_page(found[0])) for found in NAMED.finditer(event.subject)]

    def _url_of_name(self, kind: str, name: str) -> str:
        pk = self.ids[kind].get(name)
        return reverse(f"admin:{kind}", args=[pk]) if pk else ""

    def _url_of_page(self, words: str) -> str:
        page, found = next((page, it) for page, form in PAGES.items() if (it := re.fullmatch(form, words)))
        discarded = page == "admin:dataset" and found[1] not in self.datasets
        return "" if discarded else reverse(page, args=found.groups())
