"""Defines the structure of the GP's letter and the patient's sheet, so that page and text agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from django.conf import settings
from django.utils import timezone
from django.utils.formats import date_format

_IN_A_ROW = 20  # of the picture of 100 people


@dataclass(frozen=True)
class Section:
    title: str
    lines: Sequence[str]
    lead: str = ""  # a first line that stands out
    picture: int | None = None  # how many of 100 people are filled in, in a picture after the lines
    alert: bool = False

    @property
    def people(self) -> list[list[bool]]:
        """Returns the rows of the icon array, in which each person is filled in or not."""
        if self.picture is None:
            return []
        filled = [at < self.picture for at in range(100)]
        return [filled[at : at + _IN_A_ROW] for at in range(0, 100, _IN_A_ROW)]

    @property
    def text(self) -> str:
        rows = (" ".join("●" if filled else "○" for filled in row) for row in self.people)
        return "\n".join(filter(None, [self.title.upper(), self.lead, *self.lines, *rows]))


@dataclass(frozen=True)
class Document:
    title: str
    heading: Sequence[str]  # whom it is about, and when
    notices: Sequence[str]
    sections: Sequence[Section]
    small_print: Sequence[str]

    @property
    def text(self) -> str:
        paragraphs = [
            "\n".join([self.title, *self.heading]),
            "\n".join(self.notices),
            *(section.text for section in self.sections),
            "\n".join(self.small_print),
        ]
        return "\n\n".join(filter(None, paragraphs))


def emergency_number() -> str:
    """Returns words that can follow "call", whether or not the site has stated its number."""
    return settings.EMERGENCY_NUMBER or "the emergency number"


def day_words(when: date) -> str:
    return date_format(timezone.localdate(when) if isinstance(when, datetime) else when, "j F Y")
