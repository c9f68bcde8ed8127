"""Columns that could identify a patient: identifiers, dates and free text. Their values are never kept."""

import re

import numpy as np

from predictor.tables import words
from predictor.tables.limits import MOST_OPTIONS
from predictor.tables.numerals import Numbers

IDENTIFIER = "It looks like an identifier."
DATE = "It looks like a date or a time."
FREE_TEXT = "It looks like free text."

_RECORD_WORDS = "id pid uid uuid guid mrn urn ssn nhs chi identifier reference ref accession"
_RECORD_HEADER = re.compile(
    r"(patient(en)?|pat|pt|subject|participant|case|fall|record|medicalrecord|hospital|hosp|study|chart|file"
    r"|encounter|visit|admission|account|serial|row|sl|s|lfd|insurance)(id|no|nr|num|number|nummer|code|key)"
    r"|patient|pt|subject|participant|case|record|index|row|no|nr|seqn?|unnamed0"
)
_PERSON_WORDS = """name surname forename firstname lastname fullname patientname initials vorname nachname nom
    prenom nombre apellido naam address street postcode postal zip zipcode plz phone telephone tel mobile
    email passport consultant physician doctor cardiologist clinician operator"""
_DATE_WORDS = "date dob yob dod birth birthdate birthday born datum geburtsdatum fecha timestamp datetime"
_TEXT_WORDS = "note notes comment comments remark remarks narrative freetext bemerkung kommentar"
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(\d\d)?|\d\d?:\d\d"
    r"|(19|20)\d\d(-\d\d|[01]\d[0-3]\d)|\d\d?/(19|20)\d\d"
    rf"|\d\d?\w{{0,2}}[-/. ]*{_MONTH}[-/, ]*\d+|{_MONTH}[- ]\d\d?\w{{0,2}},?[- ]?\d{{2,4}})([t :].*)?"
)
_SERIAL_DATES = (40_000, 50_000)  # 2009 to 2036, as a spreadsheet counts days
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
    dated = _mentions(header, _DATE_WORDS) and not _mentions(header, "weight age")
    if dated and re.search(r"\d", "".join(sample)):
        return DATE
    if identifies_records(header) or _mentions(header, _PERSON_WORDS):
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
    long = sum(map(len, sample)) > 40 * len(sample) or max(map(len, sample)) > 100
    if long or different > MOST_OPTIONS or different > max(5, recorded / 2):
        return FREE_TEXT if 2 * sum(cell.count(" ") > 1 for cell in sample) > len(sample) else IDENTIFIER
    return None


def _mentions(header: str, any_of: str) -> bool:
    return not set(any_of.split()).isdisjoint(words.tokens(header))


def _numbers_rows(numbers: Numbers) -> bool:
    """Whether numbers that are nearly all different count the rows off, or are long codes."""
    values = numbers.values[numbers.column.codes]
    values = values[~np.isnan(values)]
    if len(values) < 5 or (values % 1).any() or values.min() < 0:
        return False
    steps = np.diff(np.sort(values))
    in_order = len(values) >= 20 and (np.diff(values) > 0).all()
    # Counts, such as platelets, are as long as codes, but are rounded or vary in length.
    codes = values.min() >= 1e6 and (values % 10).any()
    return bool(in_order or (steps == 1).mean() > 0.9 or codes)
