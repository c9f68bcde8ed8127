"""Reading one patient's record from a FHIR server, and writing a RiskAssessment to it."""

import re
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlencode, urljoin

import orjson
from pydantic import Field, ValidationError

from predictor.ehr.fhir import record
from predictor.ehr.fhir.resources import Element, Identifier
from predictor.ehr.outbound import CallFailed, JsonObject, NotDone, Reply
from predictor.ehr.system_client import SystemClient
from predictor.models import RecordSystem, User

FHIR_JSON = "application/fhir+json"
MOST_PAGES = 20
PAGE_SIZE = 200
# FHIR's own pattern, but for its length and underscore, which vendors exceed. It cannot change a path.
ID_PATTERN = r"^\.*[A-Za-z0-9_-][A-Za-z0-9_.-]{0,200}$"
Id = Annotated[str, Field(pattern=ID_PATTERN, max_length=255)]
WHY = {
    401: "no longer accepts this launch. Open HeartDSS from the chart again",
    403: "does not allow that",
    404: "has no such record",
}


class Declined(NotDone):
    """The server answered that it did not do what was asked."""


class _Issue(Element):
    severity: str = ""
    code: str = ""


class _Resource(Element):
    resource_type: str = ""
    id: str = ""
    issue: tuple[_Issue, ...] = ()

    @property
    def errors(self) -> list[str]:
        """Only an OperationOutcome's codes are shown or kept, since its words may name a patient."""
        grave = (each.code for each in self.issue if each.severity in ("error", "fatal"))
        return [code if re.fullmatch("[a-z-]{1,30}", code) else "unknown" for code in grave]


class _PageEntry(Element):
    resource: _Resource = _Resource()


class _PageLink(Element):
    relation: str = ""
    url: str = ""


class _Page(_Resource):
    link: tuple[_PageLink, ...] = ()
    entry: tuple[_PageEntry, ...] = ()


class Written(Element):
    id: Id
    status: str = Field(max_length=20)
    identifier: list[Identifier]


class FhirServer:
    """The token goes to addresses under the system's FHIR base, and to no other."""

    def __init__(
        self, system: RecordSystem, token: str, *, user: User | None = None, seconds: float | None = None
    ) -> None:
        self.system, self.base, self.token = system, system.fhir_base, token
        self.client = SystemClient(system, [self.base], "", user=user, seconds=seconds)
        self.headers = {"Accept": FHIR_JSON, "Authorization": f"Bearer {token}"}

    def read(self, resource_type: str, patient_id: str, **only: str) -> list[JsonObject]:
        """The Patient, or every page of their resources of that type."""
        if resource_type == "Patient":
            patient = self._get(resource_type, f"{self.base}/Patient/{patient_id}")
            if patient.get("resourceType") != "Patient" or not patient.get("id"):
                raise CallFailed(f"{self.system} did not send the patient.")
            return [patient]
        return self._search(resource_type, {"patient": patient_id, "_count": str(PAGE_SIZE), **only})

    def pages(self, resource_type: str, first: JsonObject) -> Iterator[JsonObject]:
        """All or a failure: the page that is left out might hold the newest value, or an infarct."""
        document = first
        for _ in range(MOST_PAGES):
            try:
                page = _Page.model_validate(document)
            except ValidationError:
                page = _Page()
            if errors := [*page.errors, *(code for entry in page.entry for code in entry.resource.errors)]:
                raise CallFailed(f"{self.system} reported an error ({errors[0]}).")
            if page.resource_type != "Bundle":
                raise CallFailed(f"{self.system} did not answer the search with a Bundle.")
            yield document
            if not (onward := next((link.url for link in page.link if link.relation == "next"), "")):
                return
            is_whole = "//" in onward
            document = self._get(resource_type, onward if is_whole else urljoin(f"{self.base}/", onward))
        raise CallFailed(f"{self.system} sent more than {MOST_PAGES} pages.")

    def find(self, patient_id: str, system: str, value: str) -> Written | None:
        """The RiskAssessment with that identifier. A server may ignore the parameter, so it is checked."""
        pages = self._search("RiskAssessment", {"patient": patient_id, "identifier": f"{system}|{value}"})
        for _, _, resource in record.flattened(pages):
            try:
                found = Written.model_validate(resource)
            except ValidationError:
                continue
            if any(each.value == value for each in found.identifier):
                return found
        return None

    def create(self, resource: JsonObject, system: str, value: str) -> str:
        """Gives the new id, if the server tells it. One that has that identifier already makes nothing."""
        unless = {"If-None-Exist": urlencode({"identifier": f"{system}|{value}"})}
        reply = self._write("POST", f"{self.base}/RiskAssessment", resource, unless)
        made = reply.headers.get("location", "").partition("RiskAssessment/")[2].partition("/")[0]
        return made if re.fullmatch(ID_PATTERN, made) else ""

    def update(self, resource: JsonObject, resource_id: str) -> None:
        self._write("PUT", f"{self.base}/RiskAssessment/{resource_id}", {**resource, "id": resource_id}, {})

    def _search(self, resource_type: str, query: dict[str, str]) -> list[JsonObject]:
        first = self._get(resource_type, f"{self.base}/{resource_type}?{urlencode(query)}")
        return list(self.pages(resource_type, first))

    def _get(self, resource_type: str, address: str) -> JsonObject:
        if not self.token:
            raise CallFailed(f"{self.system} gave no token to read the record with.")
        self.client.purpose = resource_type
        return self._accepted(self.client.get(address, self.headers)).json()

    def _write(self, method: str, address: str, resource: JsonObject, headers: dict[str, str]) -> Reply:
        self.client.purpose = "RiskAssessment"
        sent = {**self.headers, "Content-Type": FHIR_JSON, **headers}
        return self._accepted(self.client.send(method, address, sent, orjson.dumps(resource)))

    def _accepted(self, reply: Reply) -> Reply:
        try:
            errors = _Resource.model_validate_json(reply.content).errors
        except ValidationError:
            errors = []
        if 200 <= reply.status < 300 and not errors:
            return reply
        detail = ", ".join([f"status {reply.status}", *errors[:1]])
        if 400 <= reply.status < 500:
            raise Declined(f"{self.system} {WHY.get(reply.status, 'refused')} ({detail}).")
        raise CallFailed(f"{self.system} reported an error ({detail}).")
