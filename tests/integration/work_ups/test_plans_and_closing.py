"""What the clinician decides, and how a work-up ends."""

import pytest

from predictor.models import AuditEvent, WorkUp
from tests.integration.pages.reading import Page, send
from tests.integration.work_ups.steps import (
    FINDINGS,
    TYPED,
    amend,
    audited,
    close,
    ct,
    listed,
    plan,
    read,
    training_cases,
)


def test_a_plan_is_recorded_once_and_its_note_stays_out_of_the_audit_trail(api):
    first = api.assess(FINDINGS)
    assert first["work_up"]["plan"] is None
    for _ in range(2):
        found = plan(api, first, "stress_imaging", due="2031-02-01", note="Mr Smith prefers it")
    expected = {
        "code": "stress_imaging",
        "due": "2031-02-01",
        "note": "Mr Smith prefers it",
        "user": "clinician",
    }
    assert found["work_up"]["plan"].items() >= expected.items()
    assert audited("planned") == [("clinician", first["id"])]
    assert not AuditEvent.objects.filter(subject__contains="Smith").exists()


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("plan", {}, "code"),
        ("plan", {"code": "aspirin"}, "code"),
        ("plan", {"code": "other", "note": " "}, "note"),
        ("plan", {"code": "no_test", "due": "soon"}, "due"),
        ("close", {"reason": "completed"}, "reason"),
    ],
)
def test_a_plan_or_reason_that_is_not_known_is_refused(api, path, body, field):
    address = f"predictions/{api.assess(FINDINGS)['id']}/{path}/"
    assert list(api.refused("put" if path == "plan" else "post", address, body)) == [field]


def test_a_plan_stops_being_due_once_its_test_is_recorded(api):
    first = api.assess(FINDINGS)
    plan(api, first, "ct_angiography", due="2020-01-01")
    assert WorkUp.objects.get().due
    assert ct(api, first, "n")["work_up"]["plan"]["overtaken"]
    assert WorkUp.objects.get().due is None


def test_a_plan_that_took_the_alternative_is_overtaken_when_a_worse_grade_withdraws_it(api):
    first = api.assess(FINDINGS)
    ct(api, first, "4a")
    assert not plan(api, first, "stress_imaging")["work_up"]["plan"]["overtaken"]
    assert ct(api, first, "4b")["work_up"]["plan"]["overtaken"]


def test_closing_is_no_outcome_and_a_result_can_still_arrive(api, signed_in):
    first = api.assess(FINDINGS, reference="A-1")
    for _ in range(2):
        closed = close(api, first)["work_up"]
    assert (closed["closed"], closed["status"], training_cases()) == ("discharged", "open", [])
    assert listed(signed_in, awaiting_outcome="on") == []
    assert api.call("get", "predictions/?awaiting_outcome=true")["count"] == 0
    assert ct(api, first, "0")["work_up"]["closed"] == "discharged"
    for _ in range(2):
        api.call("delete", f"predictions/{first['id']}/close/", expect=204)
    assert read(api, first)["work_up"]["closed"] is None
    assert (len(audited("closed")), len(audited("reopened"))) == (1, 1)


@pytest.mark.parametrize(
    ("page", "typed"), [("plan", {"code": "no_test"}), ("close", {"reason": "discharged"})]
)
def test_nothing_is_preselected_and_a_decision_from_a_stale_form_is_put_again(api, signed_in, page, typed):
    first = api.assess(FINDINGS)
    address = f"/assessments/{first['id']}/{page}/"
    opened = Page(signed_in.get(address)).values
    assert not opened.keys() & typed.keys()
    ct(api, first, "4b")
    refused = Page(signed_in.post(address, opened | typed))
    assert "changed while the form was open" in refused.text
    assert not WorkUp.objects.exclude(closed="", plan=None)
    assert signed_in.post(address, refused.values).status_code == 302


def test_a_reference_is_offered_a_work_up_with_a_result_but_not_a_closed_one(api, signed_in):
    first = api.assess(FINDINGS, reference="A-1")
    ct(api, first, "0")
    assert "has an open work-up" in Page(send(signed_in, TYPED | {"reference": "A-1"})).text
    close(api, first)
    assert send(signed_in, TYPED | {"reference": "A-1"}).redirect_chain


def test_the_mark_for_reassessment_shows_until_the_next_assessment(api, signed_in):
    first = api.assess(FINDINGS)
    WorkUp.objects.update(needs_reassessment=True)
    for address in "/assessments/", f"/assessments/{first['id']}/":
        assert "Needs reassessment" in Page(signed_in.get(address)).text
    assert not amend(api, first)["work_up"]["needs_reassessment"]
