"""A reference that is corrected to one which already has an open work-up."""

from predictor.models import WorkUp
from tests.integration.pages.reading import Page, send
from tests.integration.work_ups.steps import FINDINGS, amend, audited, ct, listed, training_cases


def correct(client, assessment, **typed):
    address = f"/assessments/{assessment['id']}/reference/"
    return send(client, {"reference": "a-1", **typed}, address), address


def test_the_question_comes_first_and_the_two_can_stay_separate(api, signed_in):
    api.assess(FINDINGS, reference="A-1")
    mistyped = api.assess(FINDINGS, reference="A-7")
    assert "A-1 has an open work-up" in Page(correct(signed_in, mistyped)[0]).text
    assert listed(signed_in) == ["A-7", "A-1"]
    correct(signed_in, mistyped, open_work_up="separate")
    assert listed(signed_in) == ["a-1", "A-1"]


def test_findings_and_results_are_added_once_the_differences_are_agreed(api, signed_in):
    kept = api.assess(FINDINGS | {"cholesterol": 200}, reference="A-1")
    mistyped = api.assess(FINDINGS | {"age": 59, "vessels": 1}, reference="A-7")
    ct(api, mistyped, "3")
    refused, address = correct(signed_in, mistyped, open_work_up=kept["id"])
    assert (refused.status_code, len(listed(signed_in))) == (409, 2)
    signed_in.post(address, Page(refused).values)
    assert listed(signed_in) == ["A-1"]
    assert training_cases() == [(FINDINGS | {"cholesterol": 200, "age": 59, "vessels": 1}, "present")]


def test_a_program_merges_once_and_no_model_gains_hindsight(api):
    kept, duplicate = api.assess(FINDINGS), api.assess(FINDINGS)
    ct(api, kept, "n")
    ct(api, duplicate, "0")
    amend(api, duplicate, thallium="normal")
    address, body = f"predictions/{duplicate['id']}/merge/", {"into": kept["id"]}
    assert list(api.refused("post", address, body, expect=409)) == ["outcome"]
    assert list(api.refused("post", address, {"into": duplicate["id"]})) == ["into"]
    for _ in range(2):
        merged = api.call("post", address, body | {"replace": True})
    assert (merged["findings"]["thallium"], training_cases()) == ("normal", [(FINDINGS, "absent")])
    assert (WorkUp.objects.counted().get().assessment_count, len(audited("merged"))) == (2, 1)


def test_a_work_up_that_the_user_may_not_see_is_neither_offered_nor_merged_into(
    api, colleague_api, signed_in
):
    hidden, own = colleague_api.assess(FINDINGS, reference="A-1"), api.assess(FINDINGS, reference="A-7")
    api.refused("post", f"predictions/{own['id']}/merge/", {"into": hidden["id"]}, expect=404)
    correct(signed_in, own)
    assert listed(signed_in) == ["a-1"]
