"""Decides whether a relative's history counts as early coronary disease in a first-degree relative."""

from predictor.ehr.fhir import codes
from predictor.ehr.fhir.resources import FamilyMemberHistory, RelativesCondition

# The age before which disease counts as early, by HL7's code for the relative: 55 in men, and 65 in women.
# Where the code does not give the sex, the lower age is used.
EARLY_BEFORE = {
    **dict.fromkeys(["FTH", "NFTH", "BRO", "NBRO", "SON", "PRN", "NPRN", "SIB", "NSIB", "NCHILD"], 55),
    **dict.fromkeys(["MTH", "NMTH", "SIS", "NSIS", "DAU"], 65),
}


def is_early_coronary_disease(relative: FamilyMemberHistory, condition: RelativesCondition) -> bool:
    limit = max((EARLY_BEFORE.get(code, 0) for code in relative.relationship.codes), default=0)
    age = condition.onset_age
    is_in_years = (age.code or age.unit) in ("a", "yr", "years") and not age.comparator.startswith(">")
    is_early = is_in_years and age.value is not None and 0 < age.value < limit
    return is_early and condition.code.among(codes.CORONARY_DISEASE)
