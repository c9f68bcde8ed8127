"""Reads one patient's record from a FHIR server, and writes resources to it."""

import re
from collections.abc import Iterator
from typing import Annotated
from urllib.parse import urlencode, urljoin

import orjson
from pydantic import Field, ValidationError

from predictor.ehr.fhir import record
from predictor.ehr.fhir.resources import FHIR_JSON, Header
from predictor.ehr.outbound import CallFailed, JsonObject, NotDone, Reply
from predictor.ehr.system_client import SystemClient
from predictor.models import RecordSystem, User
from predictor.services.errors import Invalid

MOST_PAGES = 20
PAGE_SIZE = 200
# FHIR's own pattern, but for its length and underscore, which vendors exceed. It cannot change a path.
ID_PATTERN = r"^\.*[A-Za-z0-9_-][A-Za-z0-9_.-]{0,200}$"
Id = Annotated[str, Field(pattern=ID_PATTERN, max_length=255)]
REFUSALS = {
    401: "no longer accepts this launch. Open HeartDSS from the chart again",
    403: "does not allow that",
    404: "has no such record",
}


class FhirServer:
    """Calls a record system's FHIR API. The access token is sent only to addresses under its FHIR base."""

    def __init__(
        self, system: RecordSystem, token: str, *, user: User | None = None, seconds: float | None = None
    ) -> None:
        self.system, self.base, self.token = system, system.fhir_base, token
        self.client = SystemClient(system, [self.base], "", user=user, seconds=seconds)
        self.headers = {"Accept": FHIR_JSON, "Authorization": f"Bearer {token}"}

    def read(self, resource_type: str, patient_id: str, **query: str) -> list[JsonObject]:
        """Fetches the Patient, or every page of a search for their resources of that type."""
        if resource_type == "Patient":
            patient = self._get(resource_type, f"{self.base}/Patient/{patient_id}")
            if patient.get("resourceType") != "Patient" or not patient.get("id"):
                raise CallFailed(f"{self.system} did not send the patient.")
            return [patient]
        search = urlencode({"patient": patient_id, "_count": PAGE_SIZE, **query})
        return list(
            self.pages(resource_type, self._get(resource_type, f"{self.base}/{resource_type}?{search}"))
        )

    def pages(self, resource_type: str, page: JsonObject) -> Iterator[JsonObject]:
        """Yields a search's pages from this one on. It fails unless it gets them all.

        A page that was left out might hold the newest value, or an infarct.
        """
        not_a_bundle = CallFailed(f"{self.system} did not answer the search with a Bundle.")
        for _ in range(MOST_PAGES):
            try:
                errors = [code for _, header, _ in record.flattened([page]) for code in header.errors]
                onward = record.next_page(page)
            except Invalid:
                raise not_a_bundle from None
            if errors:
                raise CallFailed(f"{self.system} reported an error ({errors[0]}).")
            if page.get("resourceType") != "Bundle":
                raise not_a_bundle
            yield page
            if not onward:
                return
            page = self._get(resource_type, self._on_base(onward))
        raise CallFailed(f"{self.system} sent more than {MOST_PAGES} pages.")

    def create(self, resource: JsonObject, headers: dict[str, str]) -> str:
        """Creates the resource, and returns its new id if the server tells it."""
        resource_type = resource["resourceType"]
        reply = self._write("POST", f"{self.base}/{resource_type}", resource, headers)
        new_id = reply.headers.get("location", "").partition(f"{resource_type}/")[2].partition("/")[0]
        return new_id if re.fullmatch(ID_PATTERN, new_id) else ""

    def update(self, resource: JsonObject, resource_id: str) -> None:
        address = f"{self.base}/{resource['resourceType']}/{resource_id}"
        self._write("PUT", address, {**resource, "id": resource_id}, {})

    def _on_base(self, link: str) -> str:
        """Puts a next link on the registered base, if it is relative or spells the base in another case."""
        if link.lower().startswith(self.base.lower()):
            return self.base + link[len(self.base) :]
        return link if "//" in link else urljoin(f"{self.base}/", link)

    def _get(self, resource_type: str, address: str) -> JsonObject:
        if not self.token:
            raise CallFailed(f"{self.system} gave no token to read the record with.")
        self.client.purpose = resource_type
        return self._require_success(self.client.get(address, self.headers)).json()

    def _write(self, method: str, address: str, resource: JsonObject, headers: dict[str, str]) -> Reply:
        self.client.purpose = str(resource["resourceType"])
        sent = {**self.headers, "Content-Type": FHIR_JSON, **headers}
        return self._require_success(self.client.send(method, address, sent, orjson.dumps(resource)))

    def _require_success(self, reply: Reply) -> Reply:
        try:
            errors = Header.model_validate_json(reply.content).errors
        except ValidationError:
            errors = []
        if 200 <= reply.status < 300 and not errors:
            return reply
        detail = ", ".join([f"status {reply.status}", *errors[:1]])
        if 400 <= reply.status < 500:
            raise NotDone(f"{self.system} {REFUSALS.get(reply.status, 'refused')} ({detail}).")
        raise CallFailed(f"{self.system} reported an error ({detail}).")
