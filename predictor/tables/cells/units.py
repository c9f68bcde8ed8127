"""Units, as headers and cells spell them, and how the known findings are converted."""

import re

from predictor.tables.cells import words

_SPELLINGS = {
    "years": "y yr yrs year years yo y/o jahre jahren ans anos anni jaar",
    "months": "month months monate",
    "days": "d day days tage",
    "mmHg": "mmhg",
    "kPa": "kpa",
    "mg/dL": "mg/dl mgdl mg% mg/100ml",
    "mmol/L": "mmol/l mmoll mmol",
    "g/L": "g/l",
    "beats/min": "bpm /min 1/min beats/min b/min beatsperminute min-1 spm lpm",
    "mm": "mm millimetres millimeters",
    "mV": "mv",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_OTHER_UNIT = re.compile(
    r"%|°[cf]|[ck]?m2?|kg|lbs?|m?s|msec|sec|mins?|hours|weeks|mets?|[mf]?l|[mμunp]?g|watts?"
    r"|([mμunpk]?(g|mol|eq|i?u|l|m)|cm|x?10[\^e*]?\d+|cells)(/([mdμu]?l|mol|m\^?2|mm3|min|s|hr?|kg|1[.,]73m2))+"
)

# What a number in each unit is multiplied by, to give the finding's own unit, which comes first.
FACTORS: dict[str, dict[str, float]] = {
    "age": {"years": 1, "days": 1 / 365.25, "months": 1 / 12},
    "resting_bp": {"mmHg": 1, "kPa": 7.50062},
    "cholesterol": {"mg/dL": 1, "mmol/L": 38.67, "g/L": 100},
    "max_heart_rate": {"beats/min": 1},
    "st_depression": {"mm": 1, "mV": 10},
}


def unit_key(text: str) -> str:
    """Equal for spellings of one unit."""
    plain = words.unaccented(text).replace(" ", "").rstrip(".")
    return _UNITS.get(plain, plain)


def is_unit(text: str) -> bool:
    return unit_key(text) in _SPELLINGS or bool(_OTHER_UNIT.fullmatch(unit_key(text)))
