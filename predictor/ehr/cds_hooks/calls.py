"""Parses the bodies of CDS Hooks calls."""

from typing import Literal, TypeVar
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from predictor.ehr.fhir.resources import Element
from predictor.ehr.fhir.server import Id
from predictor.services.errors import FieldError, Invalid

MOST_FEEDBACK = 1000
MOST_ERRORS = 20

Body = TypeVar("Body", bound=Element)


class Context(Element):
    user_id: str = Field(pattern="^[!-~]+$", max_length=500)
    patient_id: Id


class FhirAuthorization(BaseModel):  # OAuth's names, which are not in camel case
    access_token: str = Field(repr=False)


class PatientView(Element):
    hook: Literal["patient-view"]
    hook_instance: str
    context: Context
    fhir_server: str | None = None
    fhir_authorization: FhirAuthorization | None = None
    prefetch: dict[str, dict[str, object] | None] | None = None


class CardFeedback(Element):
    card: UUID
    outcome: Literal["accepted", "overridden"]
    outcome_timestamp: AwareDatetime


class Feedback(Element):
    feedback: list[CardFeedback] = Field(max_length=MOST_FEEDBACK)


def read(shape: type[Body], body: bytes) -> Body:
    try:
        return shape.model_validate_json(body)
    except ValidationError as invalid:
        errors = invalid.errors()[:MOST_ERRORS]
        raise Invalid(
            errors=(FieldError(".".join(map(str, each["loc"])) or None, f"{each['msg']}.") for each in errors)
        ) from None
