"""Brings the record's copy of an assessment up to date, and never writes the same thing twice.

A write is marked as in doubt before it is sent. If no clear answer comes, the next attempt first searches
the record for it.
"""

import re
from datetime import timedelta
from urllib.parse import urlencode

from predictor.ehr.fhir import document_reference, record
from predictor.ehr.fhir.resources import URI
from predictor.ehr.fhir.risk_assessment import risk_assessment
from predictor.ehr.fhir.server import ID_PATTERN, FhirServer
from predictor.ehr.outbound import CallFailed, JsonObject, NotDone
from predictor.ehr.smart.patient_charts import PatientChart
from predictor.models import RecordEntry
from predictor.models.record_link import DOCUMENT_REFERENCE, FINAL
from predictor.services.errors import Conflict
from predictor.services.work_ups import record_copies


def write(server: FhirServer, chart: PatientChart, entry: RecordEntry, *, seen_in_chart: bool | None) -> None:
    """Writes the entry if it is out of date. `seen_in_chart` says if the clinician found a lost letter."""
    if not entry.status and not entry.in_doubt:
        entry.resource_type = chart.saves_as
    is_letter = entry.resource_type == DOCUMENT_REFERENCE
    if is_letter and entry.in_doubt:
        _look_for_letter(server, entry, seen_in_chart)
    elif not is_letter and (entry.in_doubt or (entry.status and not entry.resource_id)):
        _look_for_risk_assessment(server, entry)
    status = record_copies.status_of(entry.link.work_up)
    if record_copies.is_current(entry) or (not entry.status and status != FINAL):
        return
    if is_letter:
        resource = document_reference.document_reference(entry, status, chart.encounter_id)
    else:
        resource = risk_assessment(entry.assessment, entry.link)
    record_copies.mark_sent(entry)
    try:
        if is_letter:
            entry.resource_id = server.create(resource, {})
        elif entry.status:
            server.update(resource, entry.resource_id)
        else:
            unless_there = {"If-None-Exist": urlencode({"identifier": f"{URI}|{entry.pk.urn}"})}
            entry.resource_id = server.create(resource, unless_there)
    except NotDone:
        entry.in_doubt = False
        raise
    record_copies.mark_arrived(entry)


def _look_for_risk_assessment(server: FhirServer, entry: RecordEntry) -> None:
    """Sets the entry to what the server holds. Results are checked, as a server may ignore the query."""
    results = _search(server, entry, identifier=f"{URI}|{entry.pk.urn}")
    found = next((each for each in results if entry.pk.urn in str(each.get("identifier"))), None)
    if found and entry.in_doubt and not entry.status and found.get("status") == entry.sent_status:
        record_copies.mark_arrived(entry)
    elif entry.in_doubt:
        entry.digest = ""  # an update may or may not have arrived, and repeating one does no harm
    entry.resource_id, entry.status = (str(found["id"]), str(found.get("status"))[:20]) if found else ("", "")
    entry.in_doubt = False


def _look_for_letter(server: FhirServer, entry: RecordEntry, seen_in_chart: bool | None) -> None:
    if seen_in_chart if seen_in_chart is not None else _has_letter(server, entry):
        record_copies.mark_arrived(entry)
    entry.in_doubt = False


def _has_letter(server: FhirServer, entry: RecordEntry) -> bool:
    """Searches for the letter in doubt. It refuses to guess if the server kept nothing to know it by."""
    notes = _search(server, entry, type="{system}|{code}".format_map(document_reference.CONSULT_NOTE))
    wanted = document_reference.identifier(entry, entry.times_saved)
    if any(wanted in str(note) or document_reference.label(wanted) in str(note) for note in notes):
        return True
    since = f"{entry.assessment.created_at - timedelta(days=1):%Y-%m-%d}"  # allowing for time zones
    if any("HeartDSS" not in str(note) and str(note.get("date", since)) >= since for note in notes):
        raise Conflict("The chart has a recent note that may be this letter. Look there before you go on.")
    return False


def _search(server: FhirServer, entry: RecordEntry, **query: str) -> list[JsonObject]:
    try:
        results = list(record.flattened(server.read(entry.resource_type, entry.link.patient_id, **query)))
        if any(header.omissions for _, header, _ in results):
            raise CallFailed(f"{server.system} withheld some of the results.")
    except CallFailed as failure:
        raise CallFailed(f"It was sent before, and HeartDSS could not look for it. {failure}") from None
    return [
        resource
        for _, header, resource in results
        if header.resource_type == entry.resource_type
        and re.fullmatch(ID_PATTERN, header.id)
        and isinstance(resource, dict)
    ]
