"""Discovery, cards and feedback, and whom they are given to."""

import json
import random
import time

import pytest
from django.core.cache import cache
from django.test import Client

from predictor.ehr import rate_limits
from predictor.ehr.cds_hooks import cards
from predictor.models import AuditEvent, SpentToken
from predictor.services.accounts import accounts, record_systems, teams
from predictor.services.work_ups import work_ups
from tests.integration.ehr.launching import assess, audited
from tests.real_data import real_file
from tests.record_system import (
    CHEST_PAIN,
    INFARCT,
    UNSTABLE_ANGINA,
    OracleLike,
    bundle,
    condition,
    new_key,
    outcome,
    patient,
    warning,
)

SERVICE = "http://testserver/cds-services/coronary-assessment"


def post(ehr, body, address=SERVICE, token=None):
    headers = {"Authorization": f"Bearer {ehr.sign({'aud': address}) if token is None else token}"}
    return Client(enforce_csrf_checks=True).post(address, body, "application/json", headers=headers)


def view(ehr, user="Practitioner/7", **prefetch):
    return {
        "hook": "patient-view",
        "hookInstance": "1",
        "fhirServer": ehr.base,
        "fhirAuthorization": {"access_token": ehr.grant("p1", ["patient/*.read"])},
        "context": {"userId": user, "patientId": "p1"},
        "prefetch": prefetch,
    }


def cards_for(ehr, body):
    response = post(ehr, body)
    assert response.status_code == 200, response.content
    return response.json()["cards"]


def test_discovery_is_always_on_and_the_rest_is_not(client, prepared):
    (service,) = client.get("/cds-services").json()["services"]
    assert (service["hook"], *service["prefetch"]) == ("patient-view", "Patient", "Condition", "Procedure")
    assert client.options(SERVICE)["Access-Control-Allow-Origin"] == "*"
    for address in (f"/cds-services/{service['id']}", f"{SERVICE}/feedback"):
        assert client.post(address).status_code == 401


def test_recent_chest_pain_gets_a_card_and_a_whole_prefetch_needs_no_call(ehr):
    body = view(ehr, Patient=patient("p1"), Condition=bundle([condition("p1", CHEST_PAIN)]), Procedure=None)
    (card,) = cards_for(ehr, body)
    assert card["links"] == [
        {"label": "Assess in HeartDSS", "url": "http://testserver/smart/launch/", "type": "smart"}
    ]
    assert len(card["summary"]) < 140
    assert all(card[name] for name in ("uuid", "indicator", "source"))
    calls = len(ehr.requests)
    assert cards_for(ehr, body)
    assert len(ehr.requests) == calls

    item = {"card": card["uuid"], "outcome": "overridden", "outcomeTimestamp": "2026-01-01T10:00:00Z"}
    sent = {"feedback": [item | {"overrideReason": {"userComment": "Ada is well"}}]}
    assert post(ehr, sent, f"{SERVICE}/feedback").status_code == 200
    assert audited("card_feedback") == [f"St Mary's: card {card['uuid'].replace('-', '')} overridden"]
    assert post(ehr, {"feedback": [item | {"outcome": "liked"}]}, f"{SERVICE}/feedback").status_code == 400


def test_there_is_no_card_with_nothing_to_say(ehr):
    pain, infarct = condition("p1", CHEST_PAIN), condition("p1", INFARCT, days=900)
    bypass = condition("p1", "232717009") | {"resourceType": "Procedure", "status": "completed"}
    for quiet in (
        {"Condition": None},
        {"Condition": bundle([condition("p1", CHEST_PAIN, days=200)])},
        {"Condition": bundle([pain, infarct])},
        {"Procedure": bundle([bypass])},
        {"Condition": bundle([pain, condition("p1", UNSTABLE_ANGINA)])},
        {"Patient": patient("p1", age=9)},
        {"Patient": patient("p1", deceasedBoolean=True)},
        {"user": "Patient/p1"},
    ):
        assert cards_for(ehr, view(ehr, **quiet)) == [], quiet
    assert audited("card_shown") == []


def test_an_open_work_up_is_shown_only_to_the_system_that_may_see_it(client, new_ehr, admin):
    ehr, other = new_ehr(), new_ehr("St Olaf's")
    made = assess(client, ehr)
    (card,) = cards_for(ehr, view(ehr, Condition=None))
    assert card["summary"].endswith(made.version.outcome.headline(made.diagnosis))
    assert str(made.work_up_id) in audited("card_shown")[0]
    assert cards_for(other, view(other, Condition=None)) == []
    work_ups.share(user=admin, work_up=made.work_up, team=None)
    assert cards_for(ehr, view(ehr, Condition=None)) == []


def test_what_was_not_prefetched_is_fetched_or_the_answer_is_412(ehr, monkeypatch):
    assert cards_for(ehr, view(ehr, Condition=outcome(500, "exception").json))
    ehr.resources.append(condition("p1", INFARCT))
    first_page = bundle(ehr.resources[1:3], f"{ehr.base}/Condition?patient=p1&from=2")
    assert cards_for(ehr, view(ehr, Condition=first_page)) == []
    for lacking in ({"fhirAuthorization": None}, {"fhirAuthorization": {"access_token": "expired"}}):
        assert post(ehr, view(ehr) | lacking).status_code == 412
    monkeypatch.setattr(cards, "SECONDS", 0.3)
    ehr.faults["GET /fhir/Condition"] = ehr.hang
    assert post(ehr, view(ehr)).status_code == 412


def test_a_wrong_call_is_refused(ehr):
    assert post(ehr, view(ehr) | {"fhirServer": f"{ehr.url}/another"}).status_code == 403
    for body in (
        view(ehr, Patient=patient("p2")),
        view(ehr, Condition=bundle([condition("p2", CHEST_PAIN)])),
        view(ehr) | {"hook": "order-sign"},
        view(ehr) | {"context": {"userId": "Practitioner/7", "patientId": ".."}},
        "{",
    ):
        assert post(ehr, body).status_code == 400, body


def test_no_damaged_call_is_a_server_error(ehr):
    def slots(node):
        for key in list(node if isinstance(node, dict) else range(len(node))):
            yield node, key
            yield from slots(node[key]) if isinstance(node[key], dict | list) else ()

    chance, statuses = random.Random(1), set()
    for _ in range(100):
        body = view(
            ehr, Patient=patient("p1"), Condition=bundle([condition("p1", CHEST_PAIN)]), Procedure=None
        )
        node, key = chance.choice(list(slots(body)))
        node[key] = chance.choice(
            [None, 7, "", "\0é", [], [[]], {}, {"resourceType": []}, "0001-01-01", True]
        )
        statuses.add(post(ehr, body).status_code)
    assert {200, 400} <= statuses <= {200, 400, 403, 412}


@pytest.mark.parametrize(("name", "status"), [("full", 200), ("null", 400), ("missing", 400)])
def test_the_sample_requests(ehr, name, status):
    body = json.loads(real_file(f"../ehr/samples/request-{name}-prefetch.json").read_text())
    body["fhirServer"] = ehr.base
    assert post(ehr, body).status_code == status  # two of them prefetch another patient
    body["context"]["patientId"] = "1"
    if name == "missing":
        assert post(ehr, body).status_code == 412
        ehr.tokens[body["fhirAuthorization"]["access_token"]] = "1", ["patient/*.read"]
    assert cards_for(ehr, body) == []


def test_forged_expired_and_replayed_tokens_are_refused(ehr):
    body, right = view(ehr, Condition=None), {"aud": SERVICE}
    spent = ehr.sign({"aud": [SERVICE]}, jku=f"{ehr.url}/keys")
    assert post(ehr, body, token=spent).status_code == 200
    cache.clear()  # as in another process
    record_systems.expire()
    wrong = {
        "replayed": spent,
        "malformed": "a.b.c",
        "forged": ehr.sign(right, new_key()),
        "unsigned": ehr.sign(right, algorithm="none"),
        "HMAC": ehr.sign(right, "k" * 64, "HS384"),
        "expired": ehr.sign(right | {"exp": int(time.time()) - 120}),
        "from the future": ehr.sign(right | {"iat": int(time.time()) + 600}),
        "for another endpoint": ehr.sign({"aud": f"{SERVICE}/feedback"}),
        "of another issuer": ehr.sign(right | {"iss": f"{ehr.url}/another"}),
        "with other keys": ehr.sign(right, jku=f"{ehr.url}/other-keys"),
        "of another type": ehr.sign(right, typ="at+jwt"),
        "no kid": ehr.sign(right, kid=None),
        **{f"no {claim}": ehr.sign(right | {claim: None}) for claim in ("iss", "aud", "exp", "iat", "jti")},
    }
    assert {why: post(ehr, body, token=token).status_code for why, token in wrong.items()} == dict.fromkeys(
        wrong, 401
    )
    assert sum("has been used before" in each for each in audited("called_by_system")) == 1
    assert "GET /other-keys" not in ehr.requests
    SpentToken.objects.update(expires=1)
    record_systems.expire()
    assert not SpentToken.objects.exists()


def test_a_new_key_is_fetched_but_unknown_ones_cause_no_flood(ehr):
    body = view(ehr, Condition=None)
    cards_for(ehr, body)
    ehr.key, ehr.key_id = new_key(), "second"
    cards_for(ehr, body)
    calls = len(ehr.requests)
    assert post(ehr, body, token=ehr.sign({"aud": SERVICE}, kid="third")).status_code == 401
    assert len(ehr.requests) == calls


def test_keys_can_be_entered_in_place_of_their_address(ehr, admin_client):
    entered = ehr.form | {"cds_keys": json.dumps(ehr.key_set)}
    admin_client.post(f"/admin/record-systems/{ehr.system.pk}/", entered)
    calls = len(ehr.requests)
    assert cards_for(ehr, view(ehr, Condition=None)) == []
    assert len(ehr.requests) == calls


def test_a_card_gives_the_result_only_to_a_user_who_may_see_it(client, ehr, admin):
    def summaries(user="Practitioner/7"):
        return [card["summary"] for card in cards_for(ehr, view(ehr, user, Condition=None))]

    made = assess(client, ehr, claims={"fhirUser": f"{ehr.base}/Practitioner/7"})
    (own,), (strangers,) = summaries(), summaries("Practitioner/8")
    assert (made.headline in own, made.headline in strangers) == (True, False)
    accounts.set_active(user=admin, account=made.user, active=False)
    assert summaries() == []
    accounts.set_active(user=admin, account=made.user, active=True)
    teams.remove_member(user=admin, team=ehr.system.team, account=made.user)
    assert summaries() == []


def test_a_card_says_when_diagnoses_were_withheld(client, ehr):
    def details(code):
        conditions = bundle([condition("p1", CHEST_PAIN), warning(code)])
        return cards_for(ehr, view(ehr, Condition=conditions))[0]["detail"]

    for _ in ("an offer", "an open work-up"):
        assert (cards.GAP in details("suppressed"), cards.GAP in details("processing")) == (True, False)
        if not ehr.system.links.exists():
            assess(client, ehr)


def test_hospitals_that_share_an_issuer_are_told_apart_by_tenant(new_ehr):
    def status(hospital, tenant):
        token = first.sign({"aud": SERVICE, "tenant": tenant})
        return post(first, view(hospital, Condition=None), token=token).status_code

    first = new_ehr(kind=OracleLike)
    shared = {"cds_issuer": first.url, "cds_keys_address": f"{first.url}/keys"}
    second = new_ehr("St Olaf's", cds_tenant="b7", **shared)
    assert (status(first, first.tenant), status(second, "b7")) == (200, 200)
    assert {status(first, tenant) for tenant in ("b7", "another", None, ["b7"])} == {403}
    first.system.cds_tenant = ""
    first.system.save()
    assert status(first, "another") == 403


@pytest.mark.usefixtures("one_minute")
@pytest.mark.parametrize("keys_are_down", [False, True])
def test_badly_signed_tokens_add_few_rows_and_calls(ehr, monkeypatch, keys_are_down):
    monkeypatch.setattr(rate_limits, "AUDITED_FAILURES_AN_HOUR", 2)
    if keys_are_down:
        ehr.faults["GET /keys"] = lambda *_: outcome(500, "exception")
    rows, calls, key = AuditEvent.objects.count(), len(ehr.requests), new_key()
    for number in range(10):
        assert post(ehr, {}, token=ehr.sign({"aud": SERVICE}, key, kid=str(number))).status_code in (401, 503)
    assert AuditEvent.objects.count() - rows <= 4
    assert len(ehr.requests) - calls <= 2
