"""Collects one patient's resources, by type, from a Bundle or from the pages of searches."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from predictor.ehr.fhir.resources import (
    Condition,
    FamilyMemberHistory,
    Header,
    ItemCount,
    Observation,
    Patient,
    Procedure,
    Resource,
)
from predictor.services.errors import Invalid

MOST_RESOURCES = 50_000
ANOTHER_PATIENT = "The record is about another patient, or about more than one, so none of it was used."
NOT_FHIR = "This is not FHIR R4 in JSON."
_TYPES = {each.__name__: each for each in (Patient, Observation, Condition, Procedure, FamilyMemberHistory)}


@dataclass
class Record:
    patient: Patient | None = None
    observations: list[Observation] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)
    procedures: list[Procedure] = field(default_factory=list)
    relatives: list[FamilyMemberHistory] = field(default_factory=list)
    unreadable: int = 0  # resources of these types that are malformed, or have a modifier extension
    incomplete: bool = False  # an OperationOutcome says that the server left something out

    @property
    def has_gaps(self) -> bool:
        return self.incomplete or self.unreadable > 0


def gather(documents: Iterable[object], patient_id: str | None = None) -> Record:
    """Reads resources and Bundles, given as JSON. It refuses them unless all are about one patient."""
    record, addresses, subjects = Record(), {}, {patient_id} if patient_id else set()
    items = ItemCount()
    for address, header, resource in flattened(documents):
        record.incomplete |= bool(header.omissions)
        if header.resource_type == "Patient":
            addresses[address] = header.id or address
            subjects.add(header.id or address)
        if header.resource_type in _TYPES:
            subjects |= {header.subject_reference} - {""}
            _add(record, _TYPES[header.resource_type], resource, items)
    if len({addresses.get(subject) or _patient_id(subject) for subject in subjects}) > 1:
        raise Invalid(ANOTHER_PATIENT)
    return record


def flattened(documents: Iterable[object]) -> Iterator[tuple[str, Header, object]]:
    """Yields each resource with its `fullUrl` and its header, also from Bundles inside Bundles.

    A Bundle's entries are counted before any of them is validated, so a huge one is refused cheaply.
    """
    waiting: list[tuple[str, object]] = [("", document) for document in documents]
    count = 0
    for address, resource in waiting:
        try:
            header = Header.model_validate(resource)
        except ValidationError:
            raise Invalid(NOT_FHIR) from None
        if header.resource_type != "Bundle":
            yield address, header, resource
            continue
        entries = resource.get("entry", []) if isinstance(resource, dict) else None
        if isinstance(entries, list) and (count := count + len(entries)) > MOST_RESOURCES:
            raise Invalid(f"A record can have at most {MOST_RESOURCES:,} resources.")
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise Invalid(NOT_FHIR)
        waiting += [
            (str(each.get("fullUrl", "")), each["resource"]) for each in entries if each.get("resource")
        ]


def next_page(bundle: Mapping[str, object]) -> str:
    """Returns the address of the Bundle's next page, or "" if this page is the last."""
    links = bundle.get("link", [])
    if not isinstance(links, list) or not all(isinstance(link, dict) for link in links):
        raise Invalid(NOT_FHIR)
    return next((str(link.get("url", "")) for link in links if link.get("relation") == "next"), "")


def _add(record: Record, resource_type: type[Resource], resource: object, items: ItemCount) -> None:
    try:
        parsed = resource_type.model_validate(resource, context=items)
    except ValidationError:
        parsed = None
    match parsed:
        case None | Resource(modifier_extension=[_, *_]):
            record.unreadable += 1
        case Patient():
            record.patient = parsed
        case Observation():
            record.observations.append(parsed)
        case Condition():
            record.conditions.append(parsed)
        case Procedure():
            record.procedures.append(parsed)
        case FamilyMemberHistory():
            record.relatives.append(parsed)


def _patient_id(reference: str) -> str:
    """Takes the id from "Patient/7", from its whole address, from one of its versions, or "urn:uuid:7"."""
    return reference.partition("/_history/")[0].rpartition("Patient/")[2].removeprefix("urn:uuid:")
