"""What a header says: which known finding it names, in what unit, or that it names the outcome."""

import hashlib
import re
from collections.abc import Container
from functools import lru_cache
from itertools import pairwise

from predictor.clinical.known import KNOWN
from predictor.clinical.units import is_unit, unit_key
from predictor.tables import words

_FINDING_OF = {
    name: finding.name
    for finding in KNOWN.values()
    for name in (words.squeezed(finding.name), words.squeezed(finding.label), *finding.headers.split())
}
_LABEL_NAMES = """outcome target class label diagnosis disease heartdisease cad chd ahd khk num condition cath
    cardio coronaryarterydisease coronarydisease angiography angiogram angiographyresult angiogramresult
    angio angioresult cathresult significantcad obstructivecad output diagnose diagnostico"""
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
_ASIDE = re.compile(r"(.+?)\s*[(\[]([^(\[]*)[)\]]")
_LAST_WORD = re.compile(r"(.+?)[\s_,]+(?:in[\s_])?([^\s_,]+|(?:mg|mmol|mm)[\s_](?:dl|l|hg))", re.IGNORECASE)
_LEGEND = re.compile(r"(-?\d+)\s*[=:]\s*([^,;=]+?)\s*(?=[,;/]|$|\d+\s*[=:])")


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str]:
    """The name and unit in a header such as "Chol (mmol/L)". Only what is surely a unit is split off."""
    if (aside := _ASIDE.fullmatch(header)) and is_unit(unit := aside[2].removeprefix("in ")):
        return aside[1], unit
    if last := _LAST_WORD.fullmatch(header):
        unit = last[2].replace("_", "")
        if is_unit(unit) and ("/" in unit or words.squeezed(last[1]) in _FINDING_OF):
            return last[1], unit if "/" in unit else unit_key(unit)
    return header, ""


def usual_finding(header: str) -> str | None:
    return _FINDING_OF.get(_bare(header)) or _FINDING_OF.get(words.squeezed(header))


def stated_unit(header: str) -> str:
    return unit_key(split_unit(header)[1])


def finding_named_by(header: str, group: str = "", description: str = "") -> str | None:
    """The known finding that a column is named for. Under a `group`, "Peak / SBP" is no resting pressure."""
    heading = header.removeprefix(group).lstrip(" /") if group else header
    phases = [word for word in words.tokens(group) if word in _PHASES]
    for text in (header, *(f"{phase} {heading}" for phase in phases)):
        if name := usual_finding(text):
            return name
    name = usual_finding(heading) or usual_finding(description)
    during_exercise = name and KNOWN[name].test == "exercise_test"
    if phases and any(_PHASES[phase] != ("exercise" if during_exercise else "rest") for phase in phases):
        return None
    return name


def identifies_records(header: str) -> bool:
    spelt = header.replace("#", " no")
    return bool(
        mentions(header, _RECORD_WORDS)
        or _RECORD_HEADER.fullmatch(words.squeezed(spelt))
        or _REFERENCE.search(" ".join(_words_of(spelt)[0]))
    )


def names_people(header: str) -> bool:
    """Whether a column holds someone's name, or where to find them."""
    return mentions(header, _PERSON_WORDS, ("name",))


def mentions(header: str, any_of: str, endings: tuple[str, ...] = ()) -> bool:
    """Whether a header has one of these words, or a word with one of these endings."""
    parts, joined = _words_of(header)
    return not joined.isdisjoint(any_of.split()) or any(part.endswith(endings) for part in parts)


@lru_cache(maxsize=4096)
def _words_of(header: str) -> tuple[tuple[str, ...], frozenset[str]]:
    """Each by itself, and also joined: "Post code", "D.O.B." and "ZIP5" are each one word."""
    parts = words.tokens(re.sub(r"\d+", " ", header))
    return tuple(parts), frozenset((*parts, *map("".join, pairwise(parts)), "".join(parts)))


def names_label(header: str) -> bool:
    return _bare(header) in _LABEL_NAMES.split()


def legend(header: str) -> dict[str, str]:
    """The codes that a header such as "Sex (1=male, 2=female)" explains."""
    aside = _ASIDE.fullmatch(header)
    return {code: words.key(meaning) for code, meaning in _LEGEND.findall(aside[2])} if aside else {}


def safe_name(label: str, taken: Container[str]) -> str:
    """An ordinary finding's name: the same for the same header in any file, and fit for a form or a URL."""
    parts = words.tokens(label)
    name = "_".join(part for part in parts if part.isascii())[:60].rstrip("_")
    if not all(map(str.isascii, parts)) or not name:
        name = f"{name or 'column'}_{hashlib.sha256(label.casefold().encode()).hexdigest()[:6]}"
    if name[0].isdigit():
        name = f"column_{name}"
    return words.unused(f"{name}_other" if name in _RESERVED else name, taken, "{}_{}")


def _bare(header: str) -> str:
    """Without its unit, or an aside that lists its values. Any other, such as "(diastolic)", matters."""
    aside = _ASIDE.fullmatch(header)
    if aside and (legend(header) or re.fullmatch(r"\w+ ?/ ?\w+|\d ?- ?\d|> ?120.*", aside[2])):
        header = aside[1]
    return words.squeezed(split_unit(re.sub(r"(?i) (y/n|yes/no|m/f)$", "", header))[0])
