"""Screens columns for what could identify a patient: identifiers, dates and free text."""

import re

import numpy as np

from predictor.clinical.cases import Floats
from predictor.clinical.finding import Finding
from predictor.tables import words
from predictor.tables.cells.headers import (
    identifies_records,
    mentions,
    names_outcome,
    names_people,
    stated_unit,
)
from predictor.tables.cells.numerals import Numbers, read_numbers
from predictor.tables.limits import MOST_OPTIONS
from predictor.tables.table import Column

IDENTIFIER = "It looks like an identifier."
DATE = "It looks like a date or a time."
FREE_TEXT = "It looks like free text."

_DATE_WORDS = """dob yob dod birth birthday birthyear born geburtsjahr geburtstag naissance nacimiento fecha
    timestamp datetime"""
# Measurements whose whole numbers are as long as a record number, or as a short one.
_LARGE_WORDS = """platelet platelets plt thrombocytes thrombozyten wbc rbc leukocytes bnp probnp count product
    rpp score troponin dimer ck cpk steps weight volume dose"""
_THREE_DIGIT_WORDS = """height waist hr rate pulse bp sbp pressure ldl tg chol cholesterol triglyceride fbs hb
    triglycerides glucose sugar creatinine urate ferritin ldh sodium haemoglobin hemoglobin qt qtc qrs pr mass
    interval duration time watts workload distance level"""
_DURATION_WORDS = "exercise duration ett treadmill bruce stage recovery min mins minutes"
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
_LONGEST_MEASUREMENT = 1_000_000
_FEWEST_TO_JUDGE = 20  # different values
# Numbers that were handed out lie evenly, over 3.5 standard deviations. A measurement's tails reach further.
_EVEN_SPREAD = 4
_WORDS_SAMPLED, _NUMBERS_SAMPLED = 200, 12


def why_identifying(numbers: Numbers) -> str | None:
    """Returns why a column may identify a patient, going by its header and its cells, or None."""
    column, header = numbers.column, numbers.column.source
    numeric = numbers.share > 0.5 and not column.declared_category
    sampled = np.flatnonzero(~numbers.missing)[: _NUMBERS_SAMPLED if numeric else _WORDS_SAMPLED]
    sample = [words.key(column.spellings[at]) for at in sampled]
    if not sample or all(map(words.yes_or_no, sample)):
        return None
    duration = numbers.clocks.any() and numeric and mentions(header, _DURATION_WORDS)
    dates = 0 if duration else sum(bool(_DATE.fullmatch(cell[:60])) for cell in sample)
    if 2 * dates >= len(sample):
        return DATE
    recorded = numbers.rows(~numbers.missing)
    named = identifies_records(header) or names_people(header) or mentions(header, "", ("nummer",))
    dated = mentions(header, _DATE_WORDS, ("date", "datum")) and not mentions(header, "weight age")
    if numeric:
        return _why_numbers_identify(numbers, recorded, named=named, dated=dated)
    if named or (dated and re.search(r"\d", "".join(sample))):
        return IDENTIFIER if named else DATE
    if column.declared_category:  # its labels may be long, and some rare
        all_differ = (~numbers.missing).sum() == recorded >= _FEWEST_TO_JUDGE
        return IDENTIFIER if all_differ or any(map(_CONTACT.search, sample)) else None
    if (
        mentions(header, _TEXT_WORDS)
        or max(map(len, sample)) > 100
        or len("".join(sample)) > 40 * len(sample)
    ):
        return FREE_TEXT
    if names_outcome(header) and column.has_at_most(min(MOST_OPTIONS, max(5, recorded // 2))):
        return None
    phrases = sum(cell.count(" ") > 1 and column.rows_with([cell]) < 2 for cell in sample)
    # A category's values come again and again; a name, only as often as its patient returns.
    most = min(MOST_OPTIONS, max(2, recorded // 2), max(15, recorded // 5))
    if len(sample) == recorded == 2 or not column.has_at_most(most):
        return FREE_TEXT if 2 * phrases > len(sample) else IDENTIFIER
    if phrases > 2 or dates:
        return FREE_TEXT
    return IDENTIFIER if any(map(_CONTACT.search, sample)) else None


def may_identify(finding: Finding, codes: Floats) -> bool:
    """Screens a stored finding as if it were a file's column."""
    different, rows = np.unique(codes[~np.isnan(codes)], return_inverse=True)
    cells = [finding.options[int(code)].label if finding.options else f"{code:.15g}" for code in different]
    header = f"{finding.label} ({finding.unit})" if finding.unit else finding.label
    column = Column(header, True, np.array(cells, dtype=object), rows.astype(np.uint32))
    return not finding.known and why_identifying(read_numbers(column)) is not None


def _why_numbers_identify(numbers: Numbers, recorded: int, *, named: bool, dated: bool) -> str | None:
    # Under an identifier's header, "500.003" has a point between its thousands, and no fraction.
    values = np.fmax(numbers.values, numbers.read(",")) if named else numbers.values
    header, different = numbers.column.source, values[~np.isnan(values)]
    low, high, differing = different.min(), different.max(), len(different) / recorded
    if len(different) >= 5 and _SERIAL_DATES[0] < low and high < _SERIAL_DATES[1]:
        return DATE
    if (different % 1 > 0).mean() > 0.5 * named:  # under such a header, a few fractions may be slips
        return None
    if named or (dated and (low >= 1900 or high <= 31)):  # a year or more, or a day or a month
        return IDENTIFIER if named else DATE
    rounded = not (different % 10).any()
    if low < 0 or rounded or stated_unit(header) or numbers.units or mentions(header, _LARGE_WORDS):
        return None
    # Patients return, so an identifier may be in up to five rows.
    if low >= _LONGEST_MEASUREMENT or ((middle := np.median(different)) >= 1_000 and differing > 0.2):
        return IDENTIFIER
    if differing <= 0.2 or (mentions(header, _THREE_DIGIT_WORDS) and not mentions(header, "no nr number")):
        return None
    spread = np.nanstd(numbers.values[numbers.column.codes])
    even = 2 * len(different) >= _FEWEST_TO_JUDGE and high - low <= _EVEN_SPREAD * spread
    counted_off = len(different) >= 5 and (np.diff(np.sort(different)) == 1).mean() > 0.9
    mostly_differ = differing > 0.75 and (counted_off or len(different) > MOST_OPTIONS)
    from_one = counted_off and low <= 1 and len(different) >= _FEWEST_TO_JUDGE
    return IDENTIFIER if (middle >= 100 and even) or mostly_differ or from_one else None
