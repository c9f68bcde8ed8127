"""Maps a patient's record to findings, for REST, a SMART launch and CDS Hooks alike.

A finding that the record does not mention is left out, so it counts as not known. The type of chest pain
is never taken from the record, because no code counts the three features of angina. Nor is a stable
presentation, because a record's silence does not show it.
"""

import datetime
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from predictor.clinical.finding import Finding, InvalidValue, Value, number_words
from predictor.clinical.known import FASTING_GLUCOSE, HIGH_GLUCOSE_ABOVE, KNOWN
from predictor.ehr.fhir import codes, family_history
from predictor.ehr.fhir.codes import Codes
from predictor.ehr.fhir.record import Record
from predictor.ehr.fhir.resources import (
    Concept,
    Condition,
    FamilyMemberHistory,
    Observation,
    Patient,
    Procedure,
    Quantity,
    Resource,
)

BIRTH_SEX = "http://hl7.org/fhir/us/core/StructureDefinition/us-core-birthsex"
RECENT_SYMPTOM_DAYS = 90
ACUTE_INFARCT_DAYS = 28  # ICD-10 calls an infarct acute for four weeks from its onset
DYSPNOEA_DAYS = 365  # it is a symptom, and an entry that nobody closed does not show that it persists
LONGEST_TEXT = 200
# Words in an entry never fill in a finding. They only put a "no" in doubt, or move the entry up a list.
TOBACCO_WORDS = re.compile("smok|tobacco|nicotine|cigar", re.IGNORECASE)
CARDIAC_WORDS = re.compile(
    r"[ck]oronar|\bstent|infar[ck]t|bypass|angi[no]|[ck]ardi|heart|ischa?em"
    r"|\b(acs|ami|cad|chd|ihd|mi|pci|ptca|cabg|n?stemi)\b",
    re.IGNORECASE,
)
_MAPPED_CODES = (
    *codes.DIAGNOSES.values(),
    codes.CORONARY_DISEASE,
    codes.EVER_SMOKED,
    codes.NEVER_SMOKED,
)

Dated = TypeVar("Dated", bound=Resource)


@dataclass(frozen=True)
class Measurement:
    codes: Codes
    quantity: Finding  # its unit, conversions and limits
    days: int  # the oldest value that is used. These ages are this product's own choice.


MEASUREMENTS = {
    "resting_bp": Measurement(codes.SYSTOLIC_PRESSURE, KNOWN["resting_bp"], 365),
    "cholesterol": Measurement(codes.TOTAL_CHOLESTEROL, KNOWN["cholesterol"], 3 * 365),
    "high_fasting_glucose": Measurement(codes.FASTING_GLUCOSE, FASTING_GLUCOSE, 365),
    "max_heart_rate": Measurement(codes.PEAK_HEART_RATE, KNOWN["max_heart_rate"], 365),
    "calcium_score": Measurement(codes.CALCIUM_SCORE, KNOWN["calcium_score"], 2 * 365),
}


@dataclass(frozen=True)
class Source:
    resource: str  # such as "Observation/7"
    date: datetime.date | None
    text: str  # what it says, in the record's own words and unit


@dataclass
class RecordFindings:
    findings: dict[str, Value] = field(default_factory=dict)
    sources: dict[str, Source] = field(default_factory=dict)  # by finding
    known_coronary_disease: list[Source] = field(default_factory=list)
    recent_symptoms: list[Source] = field(default_factory=list)  # chest pain, angina or dyspnoea
    # By finding, why the record's newest value was passed over.
    not_used: dict[str, str] = field(default_factory=dict)
    # The text of the problems and procedures from which nothing was read. Those about the heart come first.
    unrecognised: list[str] = field(default_factory=list)
    # The day on which each acute coronary diagnosis began, in ISO 8601, by a name that tells it from others.
    acute_diagnoses: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: Value, source: Source) -> None:
        self.findings[name], self.sources[name] = value, source


def findings_of(record: Record, as_of: datetime.date) -> RecordFindings:
    """Reads the record as it stood on the day `as_of`. Anything dated later is passed over."""
    found = RecordFindings()
    observations = _newest_first((each for each in record.observations if each.valid), as_of)
    conditions = _newest_first((each for each in record.conditions if each.valid), as_of)
    procedures = _newest_first((each for each in record.procedures if each.valid), as_of)
    history: list[Condition | Procedure] = [*conditions, *procedures]
    if record.patient:
        _add_age_and_sex(found, record.patient, as_of)
    for name, measurement in MEASUREMENTS.items():
        _add_measurement(found, name, measurement, observations, as_of)
    _add_smoking(found, observations, history)
    _add_diagnoses(found, conditions, as_of)
    _add_family_history(
        found, _newest_first((each for each in record.relatives if each.valid), as_of), conditions
    )

    # An infarct that is marked as resolved is still known coronary disease.
    found.known_coronary_disease = [
        _source(each, each.code.words)
        for each in history
        if each.established and each.code.among(codes.CORONARY_DISEASE)
    ]
    symptoms = [each for each in conditions if _is_recent_symptom(each, as_of)]
    found.recent_symptoms = [_source(each, each.code.words) for each in symptoms]
    acute = [each for each in conditions if _is_acute(each, as_of)]
    found.acute_diagnoses = {_episode(each): _onset(each, as_of).isoformat() for each in acute}
    _add_presentation(found, acute)
    found.unrecognised = _unrecognised(conditions, procedures, as_of)
    return found


def may_need_assessment(record: Record, as_of: datetime.date) -> bool:
    """Tells whether this is a living adult with a recent symptom, whose presentation may be stable."""
    found = findings_of(record, as_of)
    is_living_adult = "age" not in found.not_used and not (record.patient and record.patient.has_died)
    return is_living_adult and bool(found.recent_symptoms) and "presentation" not in found.findings


def _add_presentation(found: RecordFindings, acute: list[Condition]) -> None:
    """Fills in an unstable presentation, even one that is only suspected, or else known disease."""
    if acute:
        found.add("presentation", "unstable", _source(acute[0], acute[0].code.words))
    elif found.known_coronary_disease:
        found.add("presentation", "known_disease", found.known_coronary_disease[0])


def _add_diagnoses(found: RecordFindings, conditions: list[Condition], as_of: datetime.date) -> None:
    current = [each for each in conditions if each.established and each.ongoing]
    for name, diagnosis in codes.DIAGNOSES.items():
        for condition in (each for each in current if each.code.among(diagnosis)):
            source = _source(condition, condition.code.words)
            if name == "dyspnoea" and (_days_since_noted(condition, as_of) or 0) > DYSPNOEA_DAYS:
                found.not_used.setdefault(name, f"{source.text}, of {source.date}, is over a year old.")
                continue
            found.add(name, True, source)
            break


def _add_family_history(
    found: RecordFindings, relatives: list[FamilyMemberHistory], conditions: list[Condition]
) -> None:
    """Fills in early coronary disease in the family. An entry that may or may not mean that is only shown."""
    broader = [each.code.words for each in conditions if each.code.among(codes.BROADER_FAMILY_HISTORY)]
    for relative in relatives:
        for condition in relative.condition:
            words = f"{relative.relationship.words or 'A relative'}: {condition.code.words}"
            if family_history.is_early_coronary_disease(relative, condition):
                found.add("family_history", True, _source(relative, words))
            elif condition.code.among(codes.CORONARY_DISEASE) or CARDIAC_WORDS.search(words):
                broader.append(words)
    if broader and "family_history" not in found.findings:
        found.not_used["family_history"] = (
            f"“{'; '.join(broader)[:LONGEST_TEXT]}” does not show early coronary disease in a close relative."
        )


def _unrecognised(
    conditions: list[Condition], procedures: list[Procedure], as_of: datetime.date
) -> list[str]:
    """Lists the problems and procedures that the clinician must read for themselves, cardiac ones first."""
    unread: list[Condition | Procedure] = [
        *(each for each in conditions if _needs_reading(each, as_of)),
        *(each for each in procedures if not (each.established and each.code.among(codes.CORONARY_DISEASE))),
    ]
    texts = (
        (each.code.words[:LONGEST_TEXT] or f"{each.resource_type} with no description")
        + ("" if each.established else " (not confirmed)")
        for each in unread
    )
    return sorted(dict.fromkeys(texts), key=lambda text: not CARDIAC_WORDS.search(text))


def _needs_reading(condition: Condition, as_of: datetime.date) -> bool:
    """Tells whether a problem gave no finding, and is either current or a past one of the heart."""
    is_mapped = condition.established and any(map(condition.code.among, _MAPPED_CODES))
    if is_mapped or _is_recent_symptom(condition, as_of):
        return False
    return condition.ongoing or bool(CARDIAC_WORDS.search(condition.code.words))


def _newest_first(resources: Iterable[Dated], as_of: datetime.date) -> list[Dated]:
    """Sorts resources, with the undated last. A day's grace allows for a record in another time zone."""
    so_far = (each for each in resources if not each.at or (each.at.date() - as_of).days <= 1)
    return sorted(so_far, key=lambda each: each.at.timestamp() if each.at else float("-inf"), reverse=True)


def _source(resource: Resource, text: str) -> Source:
    return Source(resource.reference, resource.at.date() if resource.at else None, text[:LONGEST_TEXT])


def _add_age_and_sex(found: RecordFindings, patient: Patient, as_of: datetime.date) -> None:
    if born := patient.birth_date:
        age = as_of.year - born.year - ((as_of.month, as_of.day) < (born.month, born.day))
        try:
            KNOWN["age"].encode(age)
            found.add("age", age, replace(_source(patient, "Date of birth"), date=born.date()))
        except InvalidValue as error:
            found.not_used["age"] = f"The patient is {age}. {error}"
    # `gender` is administrative, so the sex at birth comes first where the record has it.
    at_birth = {"F": "female", "M": "male"}.get(
        next((each.value_code for each in patient.extension if each.url == BIRTH_SEX), "")
    )
    if (sex := at_birth or patient.gender) in ("female", "male"):
        found.add("sex", sex, _source(patient, "Sex at birth" if at_birth else "Administrative gender"))


def _add_measurement(
    found: RecordFindings,
    name: str,
    measurement: Measurement,
    observations: list[Observation],
    as_of: datetime.date,
) -> None:
    for observation, quantity, value in _quantities(observations, measurement.codes):
        value_text = f"{quantity.comparator}{number_words(value)} {quantity.unit or quantity.code}".strip()
        is_threshold = KNOWN[name].kind == "boolean"
        try:
            if not observation.at or (as_of - observation.at.date()).days > measurement.days:
                raise InvalidValue(f"Must be from the last {measurement.days:,} days.")
            number = _converted(measurement.quantity, quantity, value)
            decisive_bounds = (">", ">=") if number > HIGH_GLUCOSE_ABOVE else ("<", "<=")
            if quantity.comparator and not (is_threshold and quantity.comparator in decisive_bounds):
                raise InvalidValue("It is a bound, not a value.")
        except InvalidValue as error:
            when = f"of {observation.at.date()}" if observation.at else "with no date"
            found.not_used.setdefault(name, f"{value_text[:LONGEST_TEXT]}, {when}, was not used. {error}")
            if quantity.comparator:  # it may well contradict an older value
                return
            continue
        result = number > HIGH_GLUCOSE_ABOVE if is_threshold else number
        if result or name not in found.not_used:  # an older "no" or zero may contradict what was passed over
            found.add(name, result, _source(observation, value_text))
        return


def _quantities(
    observations: list[Observation], wanted: Codes
) -> Iterator[tuple[Observation, Quantity, float]]:
    for observation in observations:
        for result in (observation, *observation.component):
            if result.code.among(wanted):
                quantity = result.value_quantity or Quantity(value=result.value_integer)
                if quantity.value is not None:
                    yield observation, quantity, quantity.value


def _converted(finding: Finding, quantity: Quantity, value: float) -> float:
    # UCUM's braces hold a remark, so "{score}" is no unit; nor is "1".
    units = [
        unit for unit in (quantity.code, quantity.unit) if unit != "1" and not unit.endswith("}") and unit
    ]
    if not units and finding.unit and finding.conversions:
        raise InvalidValue("It has no unit.")
    factor = next(filter(None, map(finding.factor, units)), None) if units else 1
    if not factor:
        raise InvalidValue("Its unit is not one that can be converted.")
    return finding.encode(round(value * factor, 4))


def _add_smoking(
    found: RecordFindings, observations: list[Observation], history: list[Condition | Procedure]
) -> None:
    """Fills in "smoking, now or in the past". It is "no" only if nothing in the record suggests otherwise."""
    statuses = (each for each in observations if each.code.among(codes.SMOKING_STATUS))
    entries: list[tuple[Resource, Concept]] = [
        *((each, each.value_codeable_concept) for each in statuses),
        *((each, each.code) for each in history),
    ]
    never, doubtful = [], []
    for resource, concept in entries:
        is_certain = not isinstance(resource, Condition | Procedure) or resource.established
        if is_certain and concept.among(codes.EVER_SMOKED):
            found.add("smoking", True, _source(resource, concept.words))
            return
        if is_certain and concept.among(codes.NEVER_SMOKED):
            never.append(_source(resource, concept.words))
        elif concept.words and (isinstance(resource, Observation) or _mentions_tobacco(concept)):
            doubtful.append(concept.words[:LONGEST_TEXT])
    if doubtful:
        found.not_used["smoking"] = f"“{doubtful[0]}” may or may not mean that the patient has smoked."
    elif never:
        found.add("smoking", False, never[0])


def _mentions_tobacco(concept: Concept) -> bool:
    is_coded = concept.among(codes.TOBACCO_USE) or concept.among(codes.EVER_SMOKED)
    return is_coded or bool(TOBACCO_WORDS.search(concept.words))


def _days_since_noted(condition: Condition, as_of: datetime.date) -> int | None:
    noted = max(filter(None, (condition.at, condition.recorded_date)), default=None)
    return (as_of - noted.date()).days if noted else None


def _is_acute(condition: Condition, as_of: datetime.date) -> bool:
    if condition.code.among(codes.UNSTABLE_ANGINA):
        return _is_recent_symptom(condition, as_of)
    is_new = condition.at is not None and (as_of - condition.at.date()).days <= ACUTE_INFARCT_DAYS
    return is_new and condition.ongoing and condition.code.among(codes.ACUTE_INFARCT)


def _episode(condition: Condition) -> str:
    """Names an episode by its codes and its date, which stay the same when its text is edited."""
    return f"{' '.join(sorted(condition.code.codes))} {condition.at and condition.at.date()}"


def _onset(condition: Condition, as_of: datetime.date) -> datetime.date:
    """Returns the day on which an acute diagnosis began or, if that was long ago, was noted again."""
    days = (each.date() for each in (condition.at, condition.recorded_date) if each)
    return next(day for day in days if (as_of - day).days <= RECENT_SYMPTOM_DAYS)


def _is_recent_symptom(condition: Condition, as_of: datetime.date) -> bool:
    days = _days_since_noted(condition, as_of)
    recent = days is not None and days <= RECENT_SYMPTOM_DAYS
    symptom = any(map(condition.code.among, (codes.CHEST_PAIN_OR_ANGINA, codes.DIAGNOSES["dyspnoea"])))
    return recent and symptom and condition.ongoing
