"""Reading and saving through Medplum's FHIR router. The stand-in does only the launch and the token check."""

import httpx
import pytest
from werkzeug import Response

from predictor.services.work_ups import work_ups
from tests import node_tools
from tests.integration.ehr.launching import assessment_on, filled_in, launch, lose_the_answer, save, submit
from tests.record_system import INFARCT, RecordServer, condition, outcome
from tests.site import PLAIN_HTTP


@pytest.fixture(scope="module")
def medplum():
    with (
        node_tools.serving("fhir-server.mjs") as address,
        httpx.Client(base_url=address, **PLAIN_HTTP) as api,
    ):
        for resource in [*RecordServer().resources, condition("p2", INFARCT)]:
            api.put(f"/{resource['resourceType']}/{resource['id']}", json=resource).raise_for_status()
        yield api


@pytest.fixture
def ehr(new_ehr, medplum):
    class InFrontOfMedplum(RecordServer):
        def fhir(self, request, resource_type, resource_id):
            if request.authorization.token not in self.tokens:
                return outcome(401, "expired")
            headers = {
                name: value for name, value in request.headers if name.startswith(("If-", "Content-T"))
            }
            address = request.full_path.removeprefix("/fhir").rstrip("?")
            reply = medplum.request(request.method, address, headers=headers, content=request.data)
            return Response(reply.content, reply.status_code, {"Location": reply.headers.get("location", "")})

    return new_ehr(kind=InFrontOfMedplum)


def saved(medplum, resource_type):
    return [each["resource"] for each in medplum.get(f"/{resource_type}?patient=p1").json().get("entry", [])]


def test_the_searches_find_each_patients_own_findings(client, ehr):
    expected = {"age": "61", "sex": "female", "resting_bp": "148", "cholesterol": "240", "diabetes": "yes"}
    first, second = launch(client, ehr), launch(client, ehr, "p2")
    assert filled_in(first) == expected
    assert (first.context["prefill"].known_disease, first.context["prefill"].gaps) == ([], {})
    assert second.context["prefill"].known_disease


@pytest.mark.parametrize(
    ("resource_type", "after_voiding"),
    [("RiskAssessment", ["entered-in-error"]), ("DocumentReference", ["current", "current"])],
)
def test_a_result_is_saved_once_even_if_the_answer_is_lost(
    client, ehr, medplum, resource_type, after_voiding
):
    ehr.creates = [resource_type]
    made = assessment_on(submit(client, launch(client, ehr)))
    ehr.faults[f"POST /fhir/{resource_type}"] = lose_the_answer
    assert "may not have been saved" in save(client, made)
    ehr.faults.clear()
    assert "Saved to" in save(client, made)
    assert len(saved(medplum, resource_type)) == 1
    work_ups.void(user=made.user, work_up=made.work_up, reason="Wrong patient")
    save(client, made)
    assert [each["status"] for each in saved(medplum, resource_type)] == after_voiding
