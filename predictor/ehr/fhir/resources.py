"""The parts of FHIR R4's resources that are read.

A full validation would refuse a real record for a fault in some element that plays no part here.
"""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, PlainValidator
from pydantic.alias_generators import to_camel

from predictor.ehr.fhir.codes import Codes


def _moment(text: str) -> datetime:
    """FHIR allows a year alone, or a year and month. Each counts from its first day."""
    moment = datetime.fromisoformat({4: f"{text}-01-01", 7: f"{text}-01"}.get(len(text), text))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, PlainValidator(lambda text: _moment(str(text)))]


class Element(BaseModel):
    """Repeats are tuples, since pydantic deep-copies an unhashable default for each resource it reads."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, allow_inf_nan=False)


class Coding(Element):
    system: str = ""
    code: str = ""
    display: str = ""


class Concept(Element):
    coding: tuple[Coding, ...] = ()
    text: str = ""

    def among(self, codes: Codes) -> bool:
        return any(codes.has(each.system, each.code) for each in self.coding)

    @property
    def codes(self) -> set[str]:
        return {each.code for each in self.coding}

    @property
    def words(self) -> str:
        return self.text or next((each.display or each.code for each in self.coding), "")


class Quantity(Element):
    value: float | None = Field(None, strict=True)
    comparator: str = ""
    unit: str = ""
    code: str = ""


class Period(Element):
    start: Moment | None = None
    end: Moment | None = None


class Resource(Element):
    resource_type: str
    id: str = ""
    # FHIR forbids using a resource with a modifier that is not understood, as it may negate it.
    modifier_extension: tuple[object, ...] = ()

    @property
    def reference(self) -> str:
        return f"{self.resource_type}/{self.id}" if self.id else self.resource_type

    @property
    def at(self) -> datetime | None:
        return None


class Name(Element):
    use: str = ""
    text: str = ""
    given: tuple[str | None, ...] = ()
    family: str = ""


class Identifier(Element):
    type: Concept = Concept()
    value: str = ""


class Extension(Element):
    url: str = ""
    value_code: str = ""


class Patient(Resource):
    name: tuple[Name, ...] = ()
    identifier: tuple[Identifier, ...] = ()
    gender: str = ""
    birth_date: Moment | None = None
    deceased_boolean: bool = False
    deceased_date_time: str = ""
    extension: tuple[Extension, ...] = ()

    @property
    def has_died(self) -> bool:
        return self.deceased_boolean or bool(self.deceased_date_time)

    @property
    def full_name(self) -> str:
        name = min(self.name, key=lambda each: each.use != "official", default=Name())
        return name.text or " ".join(filter(None, [*name.given, name.family]))

    @property
    def record_number(self) -> str:
        return next((each.value for each in self.identifier if "MR" in each.type.codes), "")


class ObservationValue(Element):
    """An observation's own value, or one of its components."""

    code: Concept = Concept()
    value_quantity: Quantity | None = None
    value_integer: int | None = Field(None, strict=True)
    value_codeable_concept: Concept = Concept()


class Observation(Resource, ObservationValue):
    status: str = ""
    component: tuple[ObservationValue, ...] = ()
    effective_date_time: Moment | None = None
    effective_instant: Moment | None = None
    effective_period: Period = Period()
    issued: Moment | None = None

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
    onset_date_time: Moment | None = None
    onset_period: Period = Period()
    recorded_date: Moment | None = None
    abatement_date_time: Moment | None = None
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
    performed_date_time: Moment | None = None
    performed_period: Period = Period()

    @property
    def at(self) -> datetime | None:
        return self.performed_date_time or self.performed_period.start
