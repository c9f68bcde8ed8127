"""One patient's resources, sorted by type, from a Bundle or from the answers to searches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pydantic import ValidationError

from predictor.ehr.fhir.resources import Condition, Element, Observation, Patient, Procedure, Resource
from predictor.services.errors import Invalid

MOST_RESOURCES = 50_000
ANOTHER_PATIENT = "The record is about another patient, or about more than one, so none of it was used."
_TYPES = {each.__name__: each for each in (Patient, Observation, Condition, Procedure)}


@dataclass
class Record:
    patient: Patient | None = None
    observations: list[Observation] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    procedures: list[Procedure] = field(default_factory=list)
    unreadable: int = 0  # resources of these types that are malformed, or have a modifier extension


class _Reference(Element):
    reference: str = ""


class _Heading(Element):
    """What any resource says of its type and its patient."""

    resource_type: str
    id: str = ""
    subject: _Reference | list[_Reference] = _Reference()


class _Entry(Element):
    full_url: str = ""
    resource: dict[str, object] | None = None


class _Bundle(Element):
    entry: tuple[_Entry, ...] = ()


def gather(documents: Iterable[object], patient_id: str | None = None) -> Record:
    """Each document is a resource or a Bundle, as JSON. All must be of one patient: any `patient_id`."""
    record, addresses, subjects = Record(), {}, {patient_id} if patient_id else set()
    try:
        for count, (address, heading, resource) in enumerate(flattened(documents), 1):
            if count > MOST_RESOURCES:
                raise Invalid(f"A record can have at most {MOST_RESOURCES:,} resources.")
            if heading.resource_type == "Patient":
                addresses[address] = heading.id or address
                subjects.add(heading.id or address)
            elif heading.resource_type in _TYPES and isinstance(heading.subject, _Reference):
                subjects |= {heading.subject.reference} - {""}
            _add(record, heading.resource_type, resource)
    except ValidationError:
        raise Invalid("This is not FHIR R4 in JSON.") from None
    if len({addresses.get(subject) or _patient_id(subject) for subject in subjects}) > 1:
        raise Invalid(ANOTHER_PATIENT)
    return record


def flattened(documents: Iterable[object]) -> Iterator[tuple[str, _Heading, object]]:
    """Each resource, with its address in its Bundle. The answer to a batch holds Bundles in a Bundle."""
    waiting: list[tuple[str, object]] = [("", document) for document in documents]
    for address, resource in waiting:
        heading = _Heading.model_validate(resource)
        if heading.resource_type == "Bundle":
            entries = _Bundle.model_validate(resource).entry
            waiting += [(entry.full_url, entry.resource) for entry in entries if entry.resource]
        else:
            yield address, heading, resource


def _add(record: Record, resource_type: str, resource: object) -> None:
    if resource_type not in _TYPES:
        return
    try:
        read = _TYPES[resource_type].model_validate(resource)
    except ValidationError:
        read = None
    match read:
        case None | Resource(modifier_extension=[_, *_]):
            record.unreadable += 1
        case Patient():
            record.patient = read
        case Observation():
            record.observations.append(read)
        case Condition():
            record.conditions.append(read)
        case Procedure():
            record.procedures.append(read)


def _patient_id(reference: str) -> str:
    """From "Patient/7", its whole address, one of its versions, or "urn:uuid:7"."""
    return reference.partition("/_history/")[0].rpartition("Patient/")[2].removeprefix("urn:uuid:")
