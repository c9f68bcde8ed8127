"""Recognises the words that files use for the known findings' options, and for the outcome."""

from collections.abc import Container
from itertools import accumulate

from predictor.clinical.known import KNOWN
from predictor.tables import words
from predictor.tables.cells.headers import legend

_OUTCOME_WORDS = {
    "absent": """absence normal healthy nodisease noheartdisease nocad nochd noncad nonobstructive gesund
        nonobstructivecad <50""",
    "present": """presence disease diseased heartdisease sick cad chd khk obstructive stenotic abnormal
        obstructivecad significantcad 1vd 2vd 3vd krank >50 >501 >502 >503 >504""",
}
_OPTION_OF = {
    name: {word: option.name for option in finding.options for word in option.spellings.split()}
    for name, finding in KNOWN.items()
    if finding.options
} | {"outcome": {word: name for name, spellings in _OUTCOME_WORDS.items() for word in spellings.split()}}
ASYMPTOMATIC = "“Asymptomatic” means no pain in a hospital, but typical angina in public files."
_ASYMPTOMATIC = ("asymptomatic", "asympt", "asymp", "asym", "asy")
# What UCI's chest-pain labels stand for, by what they appear to say. See predictor/clinical/known.py.
AS_UCI_MEANT = {
    "none": "typical_angina",
    "typical_angina": "none",
    "atypical_angina": "non_anginal",
    "non_anginal": "atypical_angina",
}


def leading_meaning(name: str, value: str) -> str | None:
    """Returns the option that a longer label begins with, as "Left ventricular hypertrophy by voltage" does.

    The rest of the label could change its sense, so this is only ever proposed.
    """
    *starts, _ = accumulate(words.tokens(value) or [""])
    return next(filter(None, map(_OPTION_OF[name].get, reversed(starts))), None)


def is_asymptomatic(value: str) -> bool:
    return words.squeezed(value) in _ASYMPTOMATIC


def is_nines(value: str) -> bool:
    """Returns whether a code is 9, 99 or the like, which stand for "not known" in nearly any coding."""
    return set(value) == {"9"}


def may_be_mujer(values: Container[str]) -> bool:
    """Returns whether "M" may mean a woman (mujer), as it does beside the initial of hombre or varón."""
    return "m" in values and "f" not in values and ("h" in values or "v" in values)


def plain_meaning(name: str, header: str, value: str) -> str | None:
    """Returns the option that a value spells out. A numeric code has none, unless the header explains it.

    `name` is a known finding's name, or "outcome". Any other name is taken for a yes/no finding.
    """
    value = legend(header).get(value, value)
    answer = words.yes_or_no(value)
    if name not in _OPTION_OF:
        return answer
    if answer and name in KNOWN and KNOWN[name].kind == "boolean":
        return answer
    if answer and name == "outcome":
        return "present" if answer == "yes" else "absent"
    asked = words.squeezed(header).removeprefix("is") if name == "sex" else ""
    if answer and asked in ("male", "female") and value != "f":
        return "male" if (answer == "yes") == (asked == "male") else "female"
    if (asked, value) == ("sexo", "m"):  # masculino, or mujer
        return None
    return _OPTION_OF[name].get(words.squeezed(value))
