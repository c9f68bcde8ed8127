"""Reads a header: the known finding that it names, its unit, or whether it names an outcome or a person."""

import hashlib
import re
from collections.abc import Container
from functools import lru_cache
from itertools import pairwise

from predictor.clinical.known import KNOWN
from predictor.clinical.units import is_unit, unit_key
from predictor.tables import words
from predictor.tables.table import Column

_FINDING_OF = {
    name: finding.name
    for finding in KNOWN.values()
    for name in (words.squeezed(finding.name), words.squeezed(finding.label), *finding.headers.split())
}
_OUTCOME_NAMES = """outcome target class label diagnosis disease heartdisease cad chd ahd khk num condition
    cardio coronaryarterydisease coronarydisease angiography angiogram angiographyresult angiogramresult
    cath angio angioresult cathresult significantcad obstructivecad output diagnose diagnostico"""
_PHASES = {
    **dict.fromkeys(("rest", "resting", "baseline"), "rest"),
    **dict.fromkeys(("peak", "max", "exercise", "stress"), "exercise"),
    **dict.fromkeys(("recovery", "post"), "recovery"),
}
# What hospitals call the number of a patient's record.
RECORD_NUMBER_WORDS = """mrn urn crn nhs chi ipp nhc dossier expediente prontuario aktenzeichen
    病历号 病案号 住院号 门诊号 病歷號"""
_RECORD_WORDS = f"id pid uid uuid guid ssn identifier accession {RECORD_NUMBER_WORDS}"
_PERSON_WORDS = """initials init initialen nom prenom nome cognome nombre apellido apellidos naam kin contact
    address addr adresse anschrift street strasse town city county wohnort ville postcode postal zip zipcode
    plz phone telephone telefon telefono tel mobile fax email passport consultant physician doctor gp arzt
    cardiologist clinician operator surgeon nurse referrer referredby"""
_RECORD_HEADER = re.compile(
    r"(patient(en)?|pat|pt|subject|participant|case|fall|record|medicalrecord|hospital|hosp|study|chart|file"
    r"|unit|encounter|visit|admission|account|serial|row|sl|s|lfd|insurance)(id|no|nr|num|number|nummer|code|key)"
    r"|patient|pt|subject|participant|case|record|index|row|no|nr|seqn?|unnamed0"
)
_REFERENCE = re.compile(r"\bref(erence)?( ?(no|nr|num|number|code))?$")  # but not "Ref vessel diameter"
# Names that the product's own forms and result files use for something else.
_RESERVED = (*KNOWN, "outcome", "reference", "model", "version", "diagnosis", "probability", "line", "errors")
_ASIDE = re.compile(r"(.+?)\s*[(\[\uff08]([^(\[\uff08]*)[)\]\uff09]")  # Chinese brackets are full-width
_LAST_WORD = re.compile(r"(.+?)[\s_,]+(?:in[\s_])?([^\s_,]+|(?:mg|mmol|mm)[\s_](?:dl|l|hg))", re.IGNORECASE)
_LEGEND = re.compile(r"(-?\d+)\s*[=:]\s*([^,;=]+?)\s*(?=[,;/]|$|\d+\s*[=:])")


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str]:
    """Splits a header such as "Chol (mmol/L)" into its name and its unit, which may be empty."""
    if (aside := _ASIDE.fullmatch(header)) and _is_unit_of(aside[1], unit := aside[2].removeprefix("in ")):
        return aside[1], unit
    if last := _LAST_WORD.fullmatch(header):
        unit = last[2].replace("_", "")
        if _is_unit_of(last[1], unit) and ("/" in unit or words.squeezed(last[1]) in _FINDING_OF):
            return last[1], unit if "/" in unit else unit_key(unit)
    return header, ""


def _is_unit_of(name: str, text: str) -> bool:
    """Tests for a unit. One letter must suit the finding: in "rest_bp_d" it means diastolic, not days."""
    finding = KNOWN.get(_FINDING_OF.get(words.squeezed(name), ""))
    return is_unit(text) and not (finding and len(text) == 1 and finding.factor(text) is None)


def usual_finding(header: str) -> str | None:
    return _FINDING_OF.get(_bare(header)) or _FINDING_OF.get(words.squeezed(header))


def stated_unit(header: str) -> str:
    return unit_key(split_unit(header)[1])


def finding_named_by(column: Column) -> str | None:
    """Returns the known finding that a column's header, or else its description, names.

    The upper of two header rows matters, because "Peak / SBP" is not a resting pressure.
    """
    phases = [word for word in words.tokens(column.group) if word in _PHASES]
    for text in (column.source, *(f"{phase} {column.heading}" for phase in phases)):
        if name := usual_finding(text):
            return name
    name = usual_finding(column.heading) or usual_finding(column.description)
    during_exercise = name and KNOWN[name].test == "exercise_test"
    if phases and any(_PHASES[phase] != ("exercise" if during_exercise else "rest") for phase in phases):
        return None
    return name


def identifies_records(header: str) -> bool:
    """Returns whether a header names a record number, such as "MRN" or "Patient ID"."""
    spelt = header.replace("#", " no")
    return bool(
        mentions(header, _RECORD_WORDS)
        or _RECORD_HEADER.fullmatch(words.squeezed(spelt))
        or _REFERENCE.search(" ".join(_words_of(spelt)[0]))
    )


def names_people(header: str) -> bool:
    """Returns whether a header says that the column holds people's names or contact details."""
    return mentions(header, _PERSON_WORDS, ("name",))


def mentions(header: str, any_of: str, endings: tuple[str, ...] = ()) -> bool:
    """Returns whether a header has one of these words, or a word with one of these endings."""
    parts, joined = _words_of(header)
    return not joined.isdisjoint(any_of.split()) or any(part.endswith(endings) for part in parts)


@lru_cache(maxsize=4096)
def _words_of(header: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """Returns a header's words, and a set that also has them joined, so that "Post code" gives "postcode"."""
    parts = words.tokens(re.sub(r"\d+", " ", header))
    return tuple(parts), frozenset((*parts, *map("".join, pairwise(parts)), "".join(parts)))


def names_outcome(header: str) -> bool:
    return _bare(header) in _OUTCOME_NAMES.split()


def names_cad_rads(text: str) -> bool:
    """Returns whether a header or a cell mentions CAD-RADS, the grading of a CT coronary angiogram."""
    return "cadrads" in words.squeezed(text)


def legend(header: str) -> dict[str, str]:
    """Returns the codes that a header such as "Sex (1=male, 2=female)" explains, with their meanings."""
    aside = _ASIDE.fullmatch(header)
    return {code: words.key(meaning) for code, meaning in _LEGEND.findall(aside[2])} if aside else {}


def safe_name(label: str, taken: Container[str]) -> str:
    """Makes an ordinary finding's name, which is fit for a form or a URL and is the same in every file."""
    parts = words.tokens(label)
    name = "_".join(part for part in parts if part.isascii())[:60].rstrip("_")
    if not all(map(str.isascii, parts)) or not name:
        name = f"{name or 'column'}_{hashlib.sha256(label.casefold().encode()).hexdigest()[:6]}"
    if name[0].isdigit():
        name = f"column_{name}"
    return words.unused(f"{name}_other" if name in _RESERVED else name, taken, "{}_{}")


def _bare(header: str) -> str:
    """Squeezes a header without its unit or its list of values. An aside such as "(diastolic)" stays."""
    aside = _ASIDE.fullmatch(header)
    if aside and (legend(header) or re.fullmatch(r"\w+ ?/ ?\w+|\d ?- ?\d|> ?120.*", aside[2])):
        header = aside[1]
    return words.squeezed(split_unit(re.sub(r"(?i) (y/n|yes/no|m/f)$", "", header))[0])
