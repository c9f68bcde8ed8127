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


def write(server: FhirServer, chart: PatientChart, entry: RecordEntry, *, known_absent: bool) -> None:
    """`known_absent` is the clinician's word that a letter in doubt is not in the chart."""
    if not entry.status and not entry.in_doubt:
        entry.resource_type = chart.saves_as
    is_letter = entry.resource_type == DOCUMENT_REFERENCE
    if is_letter and entry.in_doubt:
        _look_for_letter(server, entry, known_absent)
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


def _look_for_letter(server: FhirServer, entry: RecordEntry, known_absent: bool) -> None:
    """Settles whether the letter arrived. Some servers keep neither its identifier nor its title."""
    if not known_absent:
        note_type = "{system}|{code}".format_map(document_reference.CONSULT_NOTE)
        notes = _search(server, entry, type=note_type)
        wanted = document_reference.identifier(entry, entry.times_saved)
        for note in notes:
            if wanted in str(note) or document_reference.label(wanted) in str(note):
                entry.resource_id = str(note["id"])
                record_copies.mark_arrived(entry)
                return
        since = f"{entry.assessment.created_at - timedelta(days=1):%Y-%m-%d}"  # allowing for time zones
        if any("HeartDSS" not in str(note) and str(note.get("date", since)) >= since for note in notes):
            raise Conflict(
                "The chart has a recent note that may be this letter. Look there before you go on."
            )
    entry.in_doubt = False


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
