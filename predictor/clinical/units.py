"""Lists the spellings of each unit. Each known finding says which units it can be converted from."""

import re
import unicodedata

_SPELLINGS = {
    "years": "y yr yrs year years yo y/o y.o yearsold jahre jahren ans anos anni jaar",
    "months": "month months monate",
    "days": "d day days tage",
    "mmHg": "mmhg mm[hg]",
    "kPa": "kpa",
    "mg/dL": "mg/dl mgdl mg% mg/100ml",
    "mmol/L": "mmol/l mmoll mmol",
    "g/L": "g/l",
    "beats/min": "bpm /min 1/min beats/min beats/minute {beats}/min b/min beatsperminute min-1 spm lpm",
    "mm": "mm millimetres millimeters",
    "mV": "mv",
    "Agatston units": "agatston agatstonunits au",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_OTHER_UNIT = re.compile(
    r"%|°[cf]|[ck]?m2?|kg|lbs?|m?s|msec|sec|mins?|hours|weeks|mets?|[mf]?l|[mμunp]?g|watts?"
    r"|([mμunpk]?(g|mol|eq|i?u|l|m)|cm|x?10[\^e*]?\d+|cells)(/([mdμu]?l|mol|m\^?2|mm3|min|s|hr?|kg|1[.,]73m2))+"
)

# What a length of time in each unit is multiplied by, to give years.
YEARS_PER = {"years": 1, "days": 1 / 365.25, "months": 1 / 12}


def unit_key(text: str) -> str:
    """Normalises a unit's spelling: "BPM" and "/min" both give "beats/min"."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    plain = "".join(each for each in letters if each != " " and not unicodedata.combining(each)).rstrip(".")
    return _UNITS.get(plain, plain)


def is_unit(text: str) -> bool:
    key = unit_key(text)
    return key in _SPELLINGS or bool(_OTHER_UNIT.fullmatch(key))
