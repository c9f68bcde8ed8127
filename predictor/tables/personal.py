"""Columns that could identify a patient: identifiers, dates and free text. Their values are never kept."""

import re

import numpy as np

from predictor.tables import words
from predictor.tables.limits import MOST_OPTIONS
from predictor.tables.numerals import Numbers

IDENTIFIER = "It looks like an identifier."
DATE = "It looks like a date or a time."
FREE_TEXT = "It looks like free text."

_RECORD_WORDS = frozenset(
    "id pid uid uuid guid mrn urn ssn nhs chi identifier reference ref accession".split()
)
_RECORD_HEADER = re.compile(
    r"(patient(en)?|pat|pt|subject|participant|case|fall|record|medicalrecord|hospital|hosp|study|chart|file"
    r"|encounter|visit|admission|account|serial|row|sl|s|lfd|insurance)(id|no|nr|num|number|nummer|code|key)"
    r"|patient|pt|subject|participant|case|record|index|row|no|nr|seqn?|unnamed0|"
)
_PERSON_WORDS = frozenset(
    """name surname forename firstname lastname fullname patientname initials vorname nachname nom prenom nombre
    apellido naam address street postcode postal zip zipcode plz phone telephone tel mobile email passport
    consultant physician doctor cardiologist clinician operator""".split()
)
_DATE_WORDS = frozenset(
    "date dob yob dod birthdate birthday born datum geburtsdatum fecha timestamp datetime".split()
)
_TEXT_WORDS = frozenset(
    "note notes comment comments remark remarks narrative freetext bemerkung kommentar".split()
)
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(\d\d)?|\d\d?\w{{0,2}}[-/. ]*{_MONTH}[-/, ]*\d+"
    rf"|{_MONTH}[- ]\d\d?\w{{0,2}},?[- ]?\d{{2,4}}|(19|20)\d\d-\d\d|\d\d?/(19|20)\d\d|\d\d?:\d\d)([t :].*)?"
)
_SAMPLE = 200


def identifies_records(header: str) -> bool:
    bare = words.squeezed(header)
    if not bare and header != "#":
        return False
    return bool(_RECORD_WORDS & set(words.tokens(header)) or _RECORD_HEADER.fullmatch(bare))


def why_personal(numbers: Numbers) -> str | None:
    column = numbers.column
    header = set(words.tokens(column.source))
    sample = [words.key(cell) for cell in column.spellings[~numbers.missing][:_SAMPLE].tolist()]
    if not sample or all(map(words.yes_or_no, sample)) and len(column.codes) > 2:
        return None
    if 2 * sum(bool(_DATE.fullmatch(cell[:60])) for cell in sample) >= len(sample):
        return DATE
    if column.declared_category:
        return None
    if header & _DATE_WORDS or {"birth", "year"} <= header:
        if any(letter.isdigit() for cell in sample for letter in cell):
            return DATE
    if identifies_records(column.source) or header & _PERSON_WORDS:
        return IDENTIFIER
    if header & _TEXT_WORDS:
        return FREE_TEXT
    recorded = numbers.rows(~numbers.missing)
    different = len(column.values.keys) if column.values else int((~numbers.missing).sum())
    if numbers.share > 0.5:
        return IDENTIFIER if different >= 0.9 * recorded and _numbers_rows(numbers) else None
    long = sum(map(len, sample)) > 40 * len(sample) or max(map(len, sample)) > 100
    if long or different > MOST_OPTIONS or different > max(5, recorded / 2):
        return FREE_TEXT if 2 * sum(cell.count(" ") > 1 for cell in sample) > len(sample) else IDENTIFIER
    return None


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
