"""The ways in which vendors' systems differ from the specifications."""

from base64 import b64decode

import pytest
from django.test import Client

from predictor.services.work_ups import work_ups
from predictor.services.work_ups.letters import letter
from tests import node_tools
from tests.integration.ehr.launching import amend, assess, filled_in, launch, lose_the_answer, save
from tests.integration.pages.reading import Page
from tests.record_system import CLIENT_ID, SECRET, EpicLike, OracleLike, RecordServer, reply

CREATE = "POST /fhir/DocumentReference"
SMART_CONFIGURATION = "GET /fhir/.well-known/smart-configuration"


def letters(ehr):
    return [b64decode(each["content"][0]["attachment"]["data"]).decode() for each in ehr.written.values()]


@pytest.mark.parametrize(("kind", "number"), [(EpicLike, "203713"), (OracleLike, "MRN-p1")])
def test_a_launch_works_and_the_letter_is_saved_once(client, new_ehr, kind, number):
    ehr = new_ehr(kind=kind)
    made = assess(client, ehr)
    assert (made.reference, made.work_up.record_gaps) == (f"{number} (St Mary's)", [])
    for _ in range(2):
        assert "Saved to St Mary's" in save(client, made)
    assert letters(ehr) == [letter(made).text]


def test_a_later_letter_and_a_withdrawal_are_further_valid_documents(client, new_ehr):
    ehr = new_ehr()
    ehr.creates = ["DocumentReference"]
    save(client, made := assess(client, ehr, encounter="e1"))
    save(client, later := amend(made))
    work_ups.void(user=made.user, work_up=made.work_up, reason="It is Someone else's")
    assert "withdraws the letter" in save(client, later)
    save(client, later)
    _, second, *withdrawals = letters(ehr)
    assert second.startswith("This replaces")
    assert [each.startswith("Void.") and "Someone" not in each for each in withdrawals] == [True, True]
    assert node_tools.fhir_errors(list(ehr.written.values())) == [{"medplum": [], "fhir": []}] * 4


def test_a_letter_whose_answer_was_lost_is_found_by_its_title(client, new_ehr):
    ehr = new_ehr(kind=OracleLike)
    ehr.faults[CREATE] = lose_the_answer
    assert "may not have been saved" in save(client, made := assess(client, ehr))
    assert "Saved to" in save(client, made)
    assert len(ehr.written) == 1


def test_a_letter_that_cannot_be_recognised_is_sent_again_only_on_the_clinicians_word(client, new_ehr):
    ehr = new_ehr(kind=EpicLike)
    ehr.faults[CREATE] = lose_the_answer
    save(client, made := assess(client, ehr))
    ehr.faults.clear()
    assert "may be this letter" in save(client, made)
    assert len(ehr.written) == 1
    for _ in range(2):
        assert "Saved to" in save(client, made, absent=f"{made.pk} 0")
    assert len(ehr.written) == 2


def test_a_clinician_who_sees_the_letter_in_the_chart_can_say_so(client, new_ehr):
    ehr = new_ehr(kind=EpicLike)
    ehr.faults[CREATE] = lose_the_answer
    save(client, made := assess(client, ehr))
    assert "Saved to" in save(client, made, present=f"{made.pk} 0")
    assert len(ehr.written) == 1


def test_another_issuer_of_id_tokens_is_named_until_an_admin_enters_it(client, new_ehr):
    ehr = new_ehr(kind=OracleLike, id_token_issuer="")
    refusal = launch(client, ehr)
    assert (refusal.status_code, ehr.issuer in Page(refusal).text) == (403, True)


def test_an_entered_issuer_stands_in_for_none_but_brings_its_own_keys(client, new_ehr):
    honest = new_ehr()
    honest.system.id_token_issuer = honest.url
    honest.system.save()
    honest.faults[SMART_CONFIGURATION] = lambda *_: reply(honest.discovery | {"issuer": None})
    assert launch(client, honest).status_code == 200
    other = new_ehr("St Olaf's", other_addresses=honest.url, id_token_issuer=honest.url)
    assert launch(Client(), other, claims={"iss": honest.url}).status_code == 403


@pytest.mark.parametrize(
    "advertised", [["client_secret_basic"], ["client_secret_post", "client_secret_basic"]]
)
def test_a_server_that_takes_only_a_raw_basic_secret_still_works(client, new_ehr, advertised):
    class ComparesRaw(RecordServer):
        auth_methods = advertised

        def client_of(self, request):
            return request.authorization and (request.authorization.username, request.authorization.password)

    assert launch(client, new_ehr(kind=ComparesRaw)).status_code == 200


def test_the_secret_goes_in_the_form_where_that_is_advertised(client, new_ehr):
    ehr, sent = new_ehr(kind=EpicLike), []
    ehr.faults["POST /token"] = lambda request, usual: sent.append(request.form) or usual(request)
    launch(client, ehr)
    assert [(each["client_id"], each["client_secret"]) for each in sent] == [(CLIENT_ID, SECRET)]


@pytest.mark.parametrize(("path", "followed"), [("/FHIR/", True), ("/FHIR-test/", False)])
def test_a_next_link_that_spells_the_base_in_another_case_is_put_on_the_base(client, ehr, path, followed):
    def respelt(request, usual):
        page = usual(request).json
        return reply(
            page | {"link": [it | {"url": it["url"].replace("/fhir/", path)} for it in page["link"]]}
        )

    ehr.faults["GET /fhir/Observation"] = respelt
    assert ("cholesterol" in filled_in(launch(client, ehr))) == followed
    assert not any("FHIR" in each for each in ehr.requests)


@pytest.mark.parametrize("allowed", [True, False])
def test_family_history_is_asked_for_only_where_an_admin_allows_it(client, new_ehr, allowed):
    ehr = new_ehr(reads_family_history=allowed)
    assert launch(client, ehr).context["prefill"].gaps == {}
    assert ("GET /fhir/FamilyMemberHistory" in ehr.requests) == ("FamilyMember" in str(ehr.tokens)) == allowed
