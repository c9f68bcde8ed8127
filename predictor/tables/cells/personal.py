"""Columns that could identify a patient: identifiers, dates and free text. Their values are never kept."""

import re
from itertools import pairwise

import numpy as np

from predictor.tables.cells import words
from predictor.tables.cells.headers import names_label, split_unit
from predictor.tables.cells.numerals import Numbers
from predictor.tables.limits import MOST_OPTIONS

IDENTIFIER = "It looks like an identifier."
DATE = "It looks like a date or a time."
FREE_TEXT = "It looks like free text."

_RECORD_WORDS = "id pid uid uuid guid mrn urn crn ssn nhs chi ipp nhc identifier reference ref accession"
_RECORD_HEADER = re.compile(
    r"(patient(en)?|pat|pt|subject|participant|case|fall|record|medicalrecord|hospital|hosp|study|chart|file"
    r"|encounter|visit|admission|account|serial|row|sl|s|lfd|insurance)(id|no|nr|num|number|nummer|code|key)"
    r"|patient|pt|subject|participant|case|record|index|row|no|nr|seqn?|unnamed0"
)
_PERSON_WORDS = """initials init initialen nom prenom nome cognome nombre apellido apellidos naam kin
    address addr adresse anschrift street strasse town city county wohnort ville postcode postal zip zipcode
    plz phone telephone telefon telefono tel mobile fax email passport consultant physician doctor gp arzt
    cardiologist clinician operator surgeon nurse referrer referredby"""
_DATE_WORDS = """dob yob dod birth birthday birthyear born geburtsjahr geburtstag naissance nacimiento fecha
    timestamp datetime"""
_COUNT_WORDS = "platelet platelets plt thrombocytes thrombozyten wbc rbc leukocytes bnp probnp count"
_TEXT_WORDS = "note notes comment comments remark remarks narrative freetext bemerkung kommentar"
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(\d\d)?|\d\d?:\d\d"
    r"|(19|20)\d\d(-\d\d|[01]\d[0-3]\d)|\d\d?/(19|20)\d\d"
    rf"|\d\d?\w{{0,2}}[-/. ]*{_MONTH}[-/, ]*\d*|{_MONTH}[- ]\d\d?\w{{0,2}},?[- ]?\d{{2,4}})([t :].*)?"
)
# An e-mail address, a telephone number, a British postcode, or someone with a title.
_CONTACT = re.compile(
    r"\w@[\w-]+\.\w|\d{3}[ )/-]*\d{3}[ -]*\d{4}|\b[a-z]{1,2}\d\w? \d[a-z]{2}\b|\b(dr|prof|mrs)\.? [^\W\d]{2}"
)
_SERIAL_DATES = (40_000, 50_000)  # 2009 to 2036, as a spreadsheet counts days
_SHORTEST_CODE = 10_000
_SAMPLE = 200


def identifies_records(header: str) -> bool:
    return (
        header == "#"
        or _mentions(header, _RECORD_WORDS)
        or bool(_RECORD_HEADER.fullmatch(words.squeezed(header)))
    )


def why_personal(numbers: Numbers) -> str | None:
    column, header = numbers.column, numbers.column.source
    sample = [words.key(column.spellings[at]) for at in np.flatnonzero(~numbers.missing)[:_SAMPLE]]
    if not sample or all(map(words.yes_or_no, sample)):
        return None
    if 2 * sum(bool(_DATE.fullmatch(cell[:60])) for cell in sample) >= len(sample):
        return DATE
    if column.declared_category:
        return None
    dated = _mentions(header, _DATE_WORDS, ("date", "datum")) and not _mentions(header, "weight age")
    if dated and re.search(r"\d", "".join(sample)):
        return DATE
    if identifies_records(header) or _mentions(header, _PERSON_WORDS, ("name", "nummer")):
        return IDENTIFIER
    if _mentions(header, _TEXT_WORDS):
        return FREE_TEXT
    values = numbers.values[~numbers.missing]
    if len(values) >= 5 and _SERIAL_DATES[0] < values.min() and values.max() < _SERIAL_DATES[1]:
        return DATE
    recorded = numbers.rows(~numbers.missing)
    different = len(column.values.keys) if column.values else int((~numbers.missing).sum())
    if numbers.share > 0.5:
        return IDENTIFIER if different >= 0.9 * recorded and _numbers_rows(numbers) else None
    if sum(map(len, sample)) > 40 * len(sample) or max(map(len, sample)) > 100:
        return FREE_TEXT
    if names_label(header) and different <= max(5, recorded / 2):
        return None
    # A category's values come again. One that describes a single patient would be kept as an option.
    phrases = sum(cell.count(" ") > 1 and column.rows_with([cell]) == 1 for cell in sample)
    if different > min(MOST_OPTIONS, max(2, recorded / 2)) or different == recorded > 1:
        return FREE_TEXT if 2 * sum(cell.count(" ") > 1 for cell in sample) > len(sample) else IDENTIFIER
    if phrases > 2 or any(map(_DATE.fullmatch, sample)):
        return FREE_TEXT
    return IDENTIFIER if any(map(_CONTACT.search, sample)) else None


def _mentions(header: str, any_of: str, endings: tuple[str, ...] = ()) -> bool:
    """However its words are parted or numbered: "Post code", "D.O.B." and "ZIP5" are each one word."""
    parts = words.tokens(re.sub(r"\d+", " ", header))
    found = {*parts, *map("".join, pairwise(parts)), "".join(parts)}
    return not found.isdisjoint(any_of.split()) or any(part.endswith(endings) for part in parts)


def _numbers_rows(numbers: Numbers) -> bool:
    """Whether numbers that are nearly all different count the rows off, or are long codes."""
    values = numbers.values[numbers.column.codes]
    values = values[~np.isnan(values)]
    if (values % 1).any() or values.min() < 0:
        return False
    # Counts, such as platelets, are as long as codes, but are rounded, or have their name or a unit.
    header = numbers.column.source
    counted = _mentions(header, _COUNT_WORDS) or split_unit(header)[1] or not (values % 10).any()
    if np.median(values) >= _SHORTEST_CODE and not counted:
        return True
    in_order = len(values) >= 20 and (np.diff(values) > 0).all()
    return bool(in_order or (len(values) >= 5 and (np.diff(np.sort(values)) == 1).mean() > 0.9))
