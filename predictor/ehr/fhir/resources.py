"""Parses the elements of FHIR R4 resources that HeartDSS uses, and ignores the others.

A full validation would refuse a real record for a fault in some element that plays no part here.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationInfo
from pydantic.alias_generators import to_camel

from predictor.ehr.fhir.codes import Codes
from predictor.services.errors import Invalid

FHIR_JSON = "application/fhir+json"
URI = "urn:ietf:rfc:3986"  # the system of an identifier that is a URI
MOST_REPEATS = 500  # of one element, such as a concept's codings
MOST_ITEMS = 400_000  # in all the lists of one record together, since each becomes an object in memory
# Servers attach warnings with these codes to ordinary searches, such as one that finds nothing.
ROUTINE_ISSUES = ("processing", "informational", "not-found")
Item = TypeVar("Item")


def _parse_date_time(text: str) -> datetime:
    """Parses a FHIR date or time. A year alone, or a year and month, counts from its first day."""
    moment = datetime.fromisoformat({4: f"{text}-01-01", 7: f"{text}-01"}.get(len(text), text))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@dataclass
class ItemCount:
    """Counts the items of a record's lists, across its resources. Pass one as pydantic's `context`."""

    so_far: int = 0


def _limit_repeats(items: object, info: ValidationInfo) -> object:
    """Refuses a very long list before pydantic builds an object, or an error, for each of its items."""
    if isinstance(items, list) and len(items) > MOST_REPEATS:
        raise ValueError("too many repeats")
    if isinstance(items, list) and isinstance(info.context, ItemCount):
        info.context.so_far += len(items)
        if info.context.so_far > MOST_ITEMS:
            raise Invalid(f"A record can have at most {MOST_ITEMS:,} codings and other repeated elements.")
    return items


DateTime = Annotated[datetime, PlainValidator(lambda text: _parse_date_time(str(text)))]
# A tuple, because pydantic would copy a list default for each resource that it reads.
Repeated = Annotated[tuple[Item, ...], BeforeValidator(_limit_repeats)]


class Element(BaseModel):
    """Serves as the base of every FHIR element, whose fields are named in camel case in JSON."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, allow_inf_nan=False)


class Issue(Element):
    """Holds one issue of an OperationOutcome. Its text is never read, because it may name a patient."""

    severity: str = ""
    code: str = ""

    @property
    def is_error(self) -> bool:
        return self.severity in ("error", "fatal")

    @property
    def is_omission(self) -> bool:
        """Tells whether the server may have left results out. An unfamiliar warning counts as that."""
        is_unusual = self.severity == "warning" and self.code not in ROUTINE_ISSUES
        return self.is_error or is_unusual or self.code in ("suppressed", "incomplete")

    @property
    def safe_code(self) -> str:
        return self.code if re.fullmatch("[a-z-]{1,30}", self.code) else "unknown"


class Reference(Element):
    reference: str = ""


class Header(Element):
    """Holds the elements that are read from every resource, whatever its type."""

    resource_type: str
    id: str = ""
    subject: Reference | Repeated[object] = ()  # a few types have a list of subjects
    patient: Reference = Reference()  # other types have this in its place
    issue: Repeated[Issue] = ()

    @property
    def subject_reference(self) -> str:
        return self.subject.reference if isinstance(self.subject, Reference) else self.patient.reference

    @property
    def errors(self) -> list[str]:
        return [each.safe_code for each in self.issue if each.is_error]

    @property
    def omissions(self) -> list[str]:
        return [each.safe_code for each in self.issue if each.is_omission]


class Coding(Element):
    system: str = ""
    code: str = ""
    display: str = ""


class Concept(Element):
    coding: Repeated[Coding] = ()
    text: str = ""

    def among(self, codes: Codes) -> bool:
        return any(codes.has(each.system, each.code) for each in self.coding)

    @property
    def codes(self) -> set[str]:
        return {each.code for each in self.coding}

    @property
    def words(self) -> str:
        """Returns the concept's text, or else its first display, or else its first code."""
        choices = [self.text, *(each.display for each in self.coding), *(each.code for each in self.coding)]
        return next(filter(None, map(str.strip, choices)), "")


class Quantity(Element):
    value: float | None = Field(default=None, strict=True)
    comparator: str = ""
    unit: str = ""
    code: str = ""


class Period(Element):
    start: DateTime | None = None
    end: DateTime | None = None


class Resource(Element):
    resource_type: str
    id: str = ""
    # FHIR forbids using a resource with a modifier that is not understood, as it may negate it.
    modifier_extension: Repeated[object] = ()

    @property
    def reference(self) -> str:
        return f"{self.resource_type}/{self.id}" if self.id else self.resource_type

    @property
    def at(self) -> datetime | None:
        return None


class Name(Element):
    use: str = ""
    text: str = ""
    given: Repeated[str | None] = ()
    family: str = ""


class Identifier(Element):
    use: str = ""
    type: Concept = Concept()
    system: str = ""
    value: str = ""

    @property
    def is_record_number(self) -> bool:
        return "MR" in self.type.codes or self.type.text.lower() in ("mrn", "medical record number")


class Extension(Element):
    url: str = ""
    value_code: str = ""


class Patient(Resource):
    name: Repeated[Name] = ()
    identifier: Repeated[Identifier] = ()
    gender: str = ""
    birth_date: DateTime | None = None
    deceased_boolean: bool = False
    deceased_date_time: str = ""
    extension: Repeated[Extension] = ()

    @property
    def has_died(self) -> bool:
        return self.deceased_boolean or bool(self.deceased_date_time)

    @property
    def full_name(self) -> str:
        name = min(self.name, key=lambda each: each.use != "official", default=Name())
        return name.text or " ".join(filter(None, [*name.given, name.family]))

    def record_number(self, system: str) -> str:
        """Returns the identifier in that system or, with no system, the one typed as a record number."""
        current = (each for each in self.identifier if each.use != "old")
        return next(
            (it.value for it in current if (it.system == system if system else it.is_record_number)), ""
        )


class ObservationValue(Element):
    """Holds the code and value of an observation, or of one of its components."""

    code: Concept = Concept()
    value_quantity: Quantity | None = None
    value_integer: int | None = Field(default=None, strict=True)
    value_codeable_concept: Concept = Concept()


class Observation(Resource, ObservationValue):
    status: str = ""
    component: Repeated[ObservationValue] = ()
    effective_date_time: DateTime | None = None
    effective_instant: DateTime | None = None
    effective_period: Period = Period()
    issued: DateTime | None = None

    @property
    def at(self) -> datetime | None:
        period = self.effective_period
        return self.effective_date_time or self.effective_instant or period.end or period.start or self.issued

    @property
    def valid(self) -> bool:
        return self.status in ("final", "amended", "corrected")


class Condition(Resource):
    code: Concept = Concept()
    clinical_status: Concept = Concept()
    verification_status: Concept = Concept()
    onset_date_time: DateTime | None = None
    onset_period: Period = Period()
    recorded_date: DateTime | None = None
    abatement_date_time: DateTime | None = None
    abatement_period: object = None
    abatement_age: object = None
    abatement_range: object = None
    abatement_string: object = None

    @property
    def at(self) -> datetime | None:
        return self.onset_date_time or self.onset_period.start or self.recorded_date

    @property
    def valid(self) -> bool:
        return not self.verification_status.codes & {"entered-in-error", "refuted"}

    @property
    def established(self) -> bool:
        return not self.verification_status.codes & {"unconfirmed", "provisional", "differential"}

    @property
    def ongoing(self) -> bool:
        ends = self.abatement_period, self.abatement_age, self.abatement_range, self.abatement_string
        over = self.clinical_status.codes & {"inactive", "remission", "resolved"}
        return not (over or self.abatement_date_time or any(ends))


class Procedure(Resource):
    status: str = ""
    code: Concept = Concept()
    performed_date_time: DateTime | None = None
    performed_period: Period = Period()

    @property
    def at(self) -> datetime | None:
        return self.performed_date_time or self.performed_period.start

    @property
    def valid(self) -> bool:
        return self.status not in ("entered-in-error", "not-done")

    @property
    def established(self) -> bool:
        return self.status == "completed"


class RelativesCondition(Element):
    code: Concept = Concept()
    onset_age: Quantity = Quantity()


class FamilyMemberHistory(Resource):
    status: str = ""
    date: DateTime | None = None
    relationship: Concept = Concept()
    condition: Repeated[RelativesCondition] = ()

    @property
    def at(self) -> datetime | None:
        return self.date

    @property
    def valid(self) -> bool:
        return self.status in ("partial", "completed")
