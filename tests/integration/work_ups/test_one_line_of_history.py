import pytest

from predictor.models import Prediction, WorkUp
from tests.integration.pages.reading import Page, assess, client_of, send
from tests.integration.work_ups.steps import (
    FINDINGS,
    TYPED,
    amend,
    close,
    confirm,
    read,
    result_page,
    training_cases,
)


def test_an_amendment_of_an_earlier_result_builds_on_the_latest_findings(api):
    first = api.assess(FINDINGS)
    second = amend(api, first, vessels=3)
    third = amend(api, first, thallium="normal")
    assert third["findings"] == FINDINGS | {"vessels": 3, "thallium": "normal"}
    assert (third["previous"], third["work_up"]["id"]) == (second["id"], first["id"])
    assert third["diagnosis"] != "unlikely"
    confirm(api, first)
    assert training_cases() == [(third["findings"], "present")]


def test_a_stale_form_keeps_what_was_entered_meanwhile(api, signed_in):
    first = api.assess(FINDINGS)
    address = f"/assessments/{first['id']}/amend/"
    opened = Page(signed_in.get(address)).values
    amend(api, first, vessels=3, max_heart_rate=120, age=None)
    signed_in.post(address, opened | {"findings.thallium": "normal"})
    expected = {
        "presentation": "stable",
        "sex": "male",
        "chest_pain": "atypical_angina",
        "max_heart_rate": 120,
    }
    assert WorkUp.objects.get().latest.findings == expected | {"vessels": 3, "thallium": "normal"}


def test_the_form_of_an_earlier_result_shows_the_latest_findings(api, signed_in):
    first = api.assess(FINDINGS)
    amend(api, first, vessels=3)
    made, _ = assess(signed_in, {"findings.vessels": "2"}, f"/assessments/{first['id']}/amend/")
    assert made.findings == FINDINGS | {"vessels": 2}


def test_a_stale_form_shows_the_conflict_and_overwrites_only_when_sent_again(api, admin_api, signed_in):
    first = api.assess(FINDINGS)
    address = f"/assessments/{first['id']}/amend/"
    opened = Page(signed_in.get(address)).values
    amend(admin_api, first, vessels=3, st_depression=2)
    response = signed_in.post(address, opened | {"findings.vessels": "0", "findings.thallium": "normal"})
    assert (response.status_code, Prediction.objects.count()) == (409, 2)
    assert "3 by admin" in Page(response).text
    signed_in.post(address, Page(response).values)
    changed = {"vessels": 0, "st_depression": 2, "thallium": "normal"}
    assert WorkUp.objects.get().latest.findings == FINDINGS | changed


def test_a_program_may_overwrite_its_own_newer_value_but_not_anothers(api, admin_api):
    first = api.assess(FINDINGS)
    amend(api, first, vessels=1)
    assert amend(api, first, vessels=2)["findings"]["vessels"] == 2
    theirs = amend(admin_api, first, thallium="fixed_defect")
    (error,) = amend(api, first, expect=409, thallium="normal")["errors"]
    assert error["field"] == "findings.thallium"
    assert theirs["id"] in error["message"]
    same = amend(api, first, thallium="fixed_defect")
    assert amend(api, same, thallium="normal")["findings"]["thallium"] == "normal"


def test_a_program_that_sends_its_stale_copy_of_every_finding_loses_no_result(api):
    first = api.assess(FINDINGS)
    amend(api, first, vessels=3)
    (error,) = amend(api, first, expect=409, **FINDINGS, vessels=None, thallium="normal")["errors"]
    assert error["field"] == "findings.vessels"
    assert WorkUp.objects.get().latest.findings == FINDINGS | {"vessels": 3}


def test_an_earlier_assessment_says_that_it_is_superseded(api, signed_in):
    first = api.assess(FINDINGS)
    second = amend(api, first, vessels=3)
    assert read(api, first) == first | {"superseded_by": second["id"], "work_up": second["work_up"]}
    rows = api.call("get", "predictions/")["results"]
    assert [row["superseded_by"] for row in rows] == [None, second["id"]]
    notice = "Superseded. The latest assessment"
    for each, superseded in (first, True), (second, False):
        assert (notice in api.call("get", f"predictions/{each['id']}/note/")) == superseded
        assert (notice in result_page(signed_in, each).text) == superseded


def test_added_results_are_not_added_patients(api, admin_api):
    made = [api.assess(FINDINGS) for _ in range(60)]
    for each in made[:18]:
        confirm(api, amend(api, each, vessels=1))
    seen = admin_api.call("get", "models/coronary/versions/1/monitoring/")
    assert (Prediction.objects.count(), seen["assessments"], seen["confirmed"]) == (78, 60, 18)
    assert admin_api.call("post", "models/coronary/confirmed-cases/", expect=201)["rows"] == 18


def test_what_is_entered_after_the_outcome_is_not_learned_from(api):
    first = api.assess(FINDINGS)
    confirm(api, first)
    assert amend(api, first, vessels=3)["outcome"] == "present"
    confirm(api, first, "absent")
    assert training_cases() == [(FINDINGS, "absent")]


@pytest.mark.parametrize(("choice", "work_ups"), [("join", 1), ("separate", 2)])
def test_entering_a_reference_offers_its_open_work_up(api, signed_in, choice, work_ups):
    first = api.assess(FINDINGS | {"vessels": 1}, reference="Müller 7")
    offer = Page(send(signed_in, TYPED | {"findings.thallium": "normal", "reference": "MULLER7"}))
    assert "Müller 7 has an open work-up" in offer.text
    assert Prediction.objects.count() == 1
    signed_in.post("/", offer.values | {"open_work_up": first["id"] if choice == "join" else choice})
    assert (Prediction.objects.count(), WorkUp.objects.count()) == (2, work_ups)
    latest = Prediction.objects.first().findings
    assert (latest["thallium"], "vessels" in latest) == ("normal", choice == "join")


def test_joining_a_work_up_shows_the_values_that_would_be_overwritten(api, signed_in):
    first = api.assess(FINDINGS | {"max_heart_rate": 99, "vessels": 1}, reference="A-1")
    conflict = Page(send(signed_in, TYPED | {"reference": "A-1", "open_work_up": first["id"]}))
    assert "99 beats/min by clinician" in conflict.text
    signed_in.post("/", conflict.values)
    assert WorkUp.objects.get().latest.findings == FINDINGS | {"vessels": 1}


def test_a_void_closed_or_unseen_work_up_is_not_offered(api, colleague_api, signed_in):
    close(api, api.assess(FINDINGS, reference="A-1"))
    api.call("post", f"predictions/{api.assess(FINDINGS, reference='A-1')['id']}/void/", {"reason": "Twice"})
    colleague_api.assess(FINDINGS, reference="A-1")
    api.assess(FINDINGS, reference="A-10")
    made, _ = assess(signed_in, TYPED | {"reference": "A-1"})
    assert made.previous_id is None


def test_an_admins_results_reach_the_patients_clinician(api, admin, clinician):
    first = api.assess(FINDINGS)
    made, _ = assess(client_of(admin), {"findings.vessels": "3"}, f"/assessments/{first['id']}/amend/")
    assert read(api, {"id": made.pk})["user"] == "admin"
    (row,) = client_of(clinician).get("/assessments/").context["page"]
    assert (row.latest_id, row.diagnosis) == (made.pk, "likely")


def test_a_retired_models_results_stay_readable_and_amending_says_why_not(api, admin_api, signed_in):
    first = api.assess(FINDINGS)
    admin_api.call("post", "models/coronary/retire/", {"reason": "Wrong here"})
    assert read(api, first) == first
    assert signed_in.get(f"/assessments/{first['id']}/").status_code == 200
    assert "out of service" in amend(api, first, expect=409, vessels=1)["errors"][0]["message"]
    assert "out of service" in Page(signed_in.get(f"/assessments/{first['id']}/amend/")).text
    confirm(api, first)
    assert admin_api.call("post", "models/coronary/confirmed-cases/", expect=201)["rows"] == 1
