"""Normalises the text of cells and headers, and recognises the words for missing, yes and no."""

import re
import unicodedata
from collections.abc import Container

_MARKERS = """? ?? ??? . .. ... - -- --- \u2013 \u2014 _ na n/a n.a. n.a n\\a <na> (na) nan nat null (null)
    <null> [null] \\n missing unknown unk blank (blank) nd n/d n.d. nk n/k k.a. k.a unbekannt inconnu
    desconocido onbekend
    ni nask asku nav navu invl msk"""  # these last are HL7's null flavours, as REDCap exports them
_SPREADSHEET_ERRORS = "#n/a #na #nv #n/d #null! #div/0! #value! #ref! #name? #num! #spill! #calc!"
_NOT = "done known recorded available applicable performed measured tested stated"
_MISSING = frozenset(
    [
        "",
        "no data",
        "k. a.",
        *_MARKERS.split(),
        *_SPREADSHEET_ERRORS.split(),
        *(f"not{gap}{word}" for word in _NOT.split() for gap in " _-"),
    ]
)
# A bare "t" is neither: it is true in English, and tidak (no) in Indonesian.
_YES = "yes y true checked ya 1 ja j oui si sim tak da evet wahr vrai verdadero present positive pos"
_NO = (
    "no n false unchecked tidak f 0 nein nee nej nei non nao nie ne falsch faux falso absent negative neg nil"
)
YES_NO = dict.fromkeys(_YES.split(), "yes") | dict.fromkeys(_NO.split(), "no")
# As ="007", which keeps a spreadsheet from dropping the zeros, or in single quotation marks.
_WRAPPED = re.compile(r"""="([^"']*)"|'([^"']*)'""")
_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,](\d+))?", re.ASCII)
_NOT_KEPT = re.compile(r"[^\w<>]|_")


def tidy(cell: str) -> str:
    """Returns the text as a reader sees it: on one line, without padding or invisible characters."""
    text = " ".join(cell.split())
    if text.endswith(('"', "'")) and (wrapped := _WRAPPED.fullmatch(text)):
        text = (wrapped[1] or wrapped[2] or "").strip()
    if text.isascii() and text.isprintable():
        return text
    return " ".join("".join(filter(str.isprintable, unicodedata.normalize("NFC", text))).split())


def key(cell: str) -> str:
    """Returns one key for all spellings of one value, such as "Male" and "male ", or "1.0" and "1"."""
    if cell.isdecimal():
        return cell
    text = tidy(cell).casefold()
    if number := _NUMBER.fullmatch(text):
        return f"{number[1]}.{(number[2] or '').rstrip('0')}".rstrip(".")
    return text


def is_missing(cell: str) -> bool:
    return not cell[-1:].isdecimal() and tidy(cell).casefold() in _MISSING


def is_spreadsheet_error(cell: str) -> bool:
    """Returns whether a cell is a failed formula, such as #DIV/0!. It may hide a real value."""
    return tidy(cell).casefold() in _SPREADSHEET_ERRORS.split()


def unaccented(text: str) -> str:
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def squeezed(text: str) -> str:
    """Keeps only letters, digits, < and >, in lower case: "Max. HR" and "max_hr" both give "maxhr"."""
    return _NOT_KEPT.sub("", unaccented(text))


def tokens(header: str) -> list[str]:
    """Splits a header into words, however they are joined: "PatientID" gives "patient" and "id"."""
    return re.findall(r"[^\W_]+", unaccented(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)))


def unused(name: str, taken: Container[str], numbered: str) -> str:
    """Returns the name if it is free, or else the first free name that the format `numbered` makes of it."""
    free, number = name, 1
    while free in taken:
        number += 1
        free = numbered.format(name, number)
    return free


def yes_or_no(value: str) -> str | None:
    return YES_NO.get(unaccented(value).rstrip("."))
