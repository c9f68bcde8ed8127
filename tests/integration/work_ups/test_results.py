"""Angiograms as results of a work-up: both kinds are kept, and nobody overwrites one unseen."""

from datetime import timedelta

import pytest
from django.utils import timezone

from predictor.models import ConfirmedOutcome, WorkUp
from tests.integration.pages.reading import Page, client_of, send
from tests.integration.work_ups.steps import FINDINGS, amend, audited, confirm, ct, read, training_cases


def standing(api, assessment):
    results = read(api, assessment)["work_up"]["results"]
    return [
        (each["confirmed_by"], each["cad_rads"] or each["outcome"])
        for each in results
        if not each["ended_at"]
    ]


@pytest.mark.parametrize(
    ("grade", "outcome"),
    [
        *((each, "absent") for each in "012"),
        *((each, "present") for each in ("3", "4a", "4b", "5")),
        ("n", None),
    ],
)
def test_the_outcome_follows_from_the_grade(api, grade, outcome):
    found = ct(api, api.assess(FINDINGS), grade)
    assert (found["outcome"], found["work_up"]["status"]) == (outcome, "confirmed" if outcome else "open")


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "outcome"),
        ({"confirmed_by": "ct"}, "outcome"),
        ({"cad_rads": "3"}, "cad_rads"),
        ({"confirmed_by": "invasive", "cad_rads": "3"}, "cad_rads"),
        ({"confirmed_by": "ct", "cad_rads": "4"}, "cad_rads"),
        ({"confirmed_by": "ct", "cad_rads": "3", "outcome": "absent"}, "outcome"),
        ({"confirmed_by": "ct", "cad_rads": "n", "outcome": "absent"}, "outcome"),
        ({"confirmed_by": "mri", "outcome": "present"}, "confirmed_by"),
        ({"outcome": "present", "performed_on": "2999-01-01"}, "performed_on"),
    ],
)
def test_a_result_that_makes_no_sense_is_refused(api, body, field):
    assert list(api.refused("put", f"predictions/{api.assess(FINDINGS)['id']}/outcome/", body)) == [field]


def test_both_kinds_are_kept_and_the_invasive_one_decides_in_either_order_of_entry(team, api, colleague_api):
    first = api.assess(FINDINGS)
    address = f"predictions/{first['id']}/outcome/"
    confirm(api, first, "absent", confirmed_by="invasive")
    found = ct(colleague_api, first, "4a")
    assert (found["outcome"], found["confirmed_by"]) == ("absent", "invasive")
    assert list(api.refused("delete", address)) == ["confirmed_by"]
    for _ in range(2):
        api.call("delete", address + "?confirmed_by=invasive", expect=204)
    assert (read(api, first)["outcome"], standing(api, first)) == ("present", [("ct", "4a")])
    colleague_api.call("delete", address, expect=204)
    assert (ConfirmedOutcome.objects.count(), WorkUp.objects.get().status) == (0, "open")
    assert (len(read(api, first)["work_up"]["results"]), len(audited("outcome_removed"))) == (2, 2)


@pytest.mark.parametrize(
    ("invasive_on", "decides", "advice"),
    [("2019-02-02", "ct", "invasive_angiography"), ("2024-06-01", "invasive", "treat_and_review")],
)
def test_a_clear_angiogram_does_not_overrule_disease_that_a_later_ct_found(api, invasive_on, decides, advice):
    made = api.assess(FINDINGS)
    ct(api, made, "4b", performed_on="2024-06-01")
    found = confirm(api, made, "absent", confirmed_by="invasive", performed_on=invasive_on)
    assert (found["confirmed_by"], found["work_up"]["conclusion"]["advice"]["code"]) == (decides, advice)


def test_a_result_with_no_method_corrects_the_deciding_one_and_is_corrected_by_either(api):
    first = api.assess(FINDINGS)
    confirm(api, first, confirmed_by="invasive")
    assert confirm(api, first, "absent")["confirmed_by"] is None
    ct(api, first, "n")
    assert (read(api, first)["outcome"], standing(api, first)) == ("absent", [(None, "absent"), ("ct", "n")])
    confirm(api, first, confirmed_by="invasive")
    assert standing(api, first) == [("ct", "n"), ("invasive", "present")]


def test_a_colleagues_result_is_changed_only_on_request_and_stays_in_the_history(team, api, colleague_api):
    first = api.assess(FINDINGS)
    address, body = f"predictions/{first['id']}/outcome/", {"confirmed_by": "ct", "cad_rads": "0"}
    ct(api, first, "4a", performed_on=str(timezone.localdate() - timedelta(days=3)))
    ct(colleague_api, first, "4a")  # the same result changes nothing
    for method, sent in ("put", body), ("put", {"outcome": "absent"}), ("delete", None):
        assert list(colleague_api.refused(method, address, sent, expect=409)) == ["replace"]
    old, new = colleague_api.call("put", address, body | {"replace": True})["work_up"]["results"]
    assert (old["cad_rads"], old["user"], old["ended_by"]) == ("4a", "clinician", "colleague")
    assert (new["user"], new["performed_on"]) == ("colleague", old["performed_on"])
    api.call("delete", address + "?replace=true", expect=204)
    assert audited("outcome_recorded") == [("colleague", first["id"]), ("clinician", first["id"])]


@pytest.mark.parametrize("page", ["outcome/?method=ct", "outcome/remove/?method=ct"])
def test_a_stale_form_shows_the_conflict_and_can_then_be_sent_again(team, api, colleague, page):
    first, client = api.assess(FINDINGS), client_of(colleague)
    address = f"/assessments/{first['id']}/{page}"
    ct(api, first, "3")
    typed = {"showed": "0", "performed_on": timezone.localdate()}
    opened = Page(client.get(address)).values
    ct(api, first, "5")
    refused = client.post(address, opened | typed)
    assert (refused.status_code, standing(api, first)) == (409, [("ct", "5")])
    assert "CAD-RADS 5, an occluded artery by clinician" in Page(refused).text
    client.post(address, Page(refused).values)
    assert standing(api, first) == ([] if "remove" in page else [("ct", "0")])


def test_a_model_is_judged_by_the_assessment_from_before_the_first_telling_result(api, signed_in):
    first = api.assess(FINDINGS)
    ct(api, first, "n")
    amend(api, first, cholesterol=200)
    ct(api, first, "3")
    amend(api, first, thallium="normal")
    typed = {"showed": "absent", "performed_on": timezone.localdate()}
    send(signed_in, typed, f"/assessments/{first['id']}/outcome/?method=invasive")
    assert training_cases() == [(FINDINGS | {"cholesterol": 200}, "absent")]
