from uuid import uuid4

import pytest
from django.utils import timezone

from predictor.models import ConfirmedOutcome, Prediction, WorkUp
from predictor.services.upgrades.unsettled_work_ups import gathered_findings
from predictor.services.versions import serving
from predictor.services.work_ups import predictions
from tests.integration.pages.reading import Page, send
from tests.integration.work_ups.steps import (
    FINDINGS,
    amend,
    audited,
    confirm,
    listed,
    read,
    result_page,
    training_cases,
)


@pytest.fixture
def upgraded(api):
    """Makes a work-up as the upgrade leaves it. An amendment is (of which, reference, changes)."""

    def make(mark, *amendments, outcome=None):
        made = [Prediction.objects.get(pk=api.assess(FINDINGS, reference="MRN-2002")["id"])]
        work_up = made[0].work_up
        for of, reference, changes in amendments:
            findings = made[of].findings | changes
            made.append(predictions.score(user=api.user, model=serving.live("coronary"), findings=findings))
            made[-1].previous = made[of]
            made[-1].entered_reference = reference if mark == "references" else ""
            predictions.store(made[-1], work_up)
        if outcome:
            confirm(api, {"id": work_up.pk}, outcome)
        if mark == "references":
            Prediction.objects.filter(pk=work_up.pk).update(entered_reference="MRN-2002")
        WorkUp.objects.update(
            unsettled=mark, marked_at=timezone.now(), gathered_findings=gathered_findings(made)
        )
        return [{"id": str(each.pk)} for each in made]

    return make


BRANCHES = (0, "MRN-2002", {"vessels": 3}), (0, "MRN-2002", {"thallium": "normal"})
TWO_PATIENTS = (0, "MRN-9999", {"age": 70}), (1, "MRN-9999", {"vessels": 2})


def settle_page(first):
    return f"/assessments/{first['id']}/settle/"


def test_branches_are_kept_out_of_training_until_they_are_settled_with_every_finding(upgraded, signed_in):
    first, *_ = upgraded("branches", *BRANCHES, outcome="present")
    assert training_cases() == []
    assert "Not settled" in result_page(signed_in, first).text
    assert listed(signed_in, unsettled="True") == ["MRN-2002"]
    for _ in range(2):
        send(signed_in, {"settle": ""}, settle_page(first))
    assert training_cases() == [(FINDINGS | {"vessels": 3, "thallium": "normal"}, "present")]
    assert (Prediction.objects.count(), listed(signed_in, unsettled="True")) == (4, [])
    assert audited("settled") == [("clinician", first["id"])]


def test_a_value_on_which_branches_disagree_must_be_chosen(upgraded, signed_in):
    first, *_ = upgraded("branches", (0, "MRN-2002", {"vessels": 3}), (0, "MRN-2002", {"vessels": 0}))
    assert "Choose the right value" in Page(send(signed_in, {"settle": ""}, settle_page(first))).text
    send(signed_in, {"settle": "", "settle-findings.vessels": "0"}, settle_page(first))
    assert WorkUp.objects.get(unsettled="").latest.findings["vessels"] == 3


def test_an_amendment_of_a_branched_work_up_loses_no_branch_and_can_take_a_finding_away(upgraded, api):
    first, _, last = upgraded("branches", *BRANCHES)
    amended = amend(api, last, st_depression=1, vessels=None)
    assert amended["work_up"]["unsettled"] == "branches"
    expected = FINDINGS | {"thallium": "normal", "st_depression": 1, "cholesterol": 200}
    assert amend(api, first, cholesterol=200)["findings"] == expected


def test_two_references_are_each_shown_and_nothing_is_added_until_it_is_settled(upgraded, api, signed_in):
    first, second, _ = upgraded("references", *TWO_PATIENTS)
    assert [read(api, each)["reference"] for each in (first, second)] == ["MRN-2002", "MRN-9999"]
    assert "Settle or split" in amend(api, first, expect=409, vessels=1)["errors"][0]["message"]
    api.refused("put", f"predictions/{first['id']}/outcome/", {"outcome": "absent"}, expect=409)
    assert signed_in.get(f"/assessments/{first['id']}/amend/").url == settle_page(first)
    send(signed_in, {"settle": "", "settle-reference": "MRN-9999"}, settle_page(first))
    assert (read(api, first)["reference"], Prediction.objects.count()) == ("MRN-9999", 3)
    amend(api, first, thallium="normal")


@pytest.mark.parametrize(("goes", "age"), [("stays", 58), ("moves", 70), ("nowhere", None)])
def test_a_split_gives_each_patient_a_work_up_and_the_outcome_to_one(upgraded, api, signed_in, goes, age):
    first, second, third = upgraded("references", *TWO_PATIENTS, outcome="present")
    typed = {"split": "", "split-moved": [second["id"], third["id"]]}
    assert "Say whose it is" in Page(send(signed_in, typed, settle_page(first))).text
    send(signed_in, typed | {"split-outcome_goes": goes}, settle_page(first))
    assert listed(signed_in) == ["MRN-9999", "MRN-2002"]
    assert [each.assessment_count for each in WorkUp.objects.all()] == [2, 1]
    assert [read(api, each)["superseded_by"] for each in (first, second, third)] == [None, third["id"], None]
    assert [findings["age"] for findings, _ in training_cases()] == [age] * bool(age)
    assert WorkUp.objects.filter(status="confirmed").count() == ConfirmedOutcome.objects.count()
    assert all("Not settled" not in result_page(signed_in, each).text for each in (first, second, third))


def test_a_part_that_still_holds_two_references_stays_marked(upgraded, api, signed_in):
    first, _, third = upgraded("references", *TWO_PATIENTS)
    send(signed_in, {"split": "", "split-moved": third["id"]}, settle_page(first))
    assert [read(api, each)["work_up"]["unsettled"] for each in (first, third)] == ["references", None]


def test_a_page_that_was_overtaken_or_names_another_assessment_changes_nothing(upgraded, api, signed_in):
    first, *_ = upgraded("branches", *BRANCHES)
    for moved in (first["id"], uuid4()):
        send(signed_in, {"split": "", "split-moved": moved}, settle_page(first))
    opened = Page(signed_in.get(settle_page(first))).values
    amend(api, first, cholesterol=200)
    assert "changed while" in Page(signed_in.post(settle_page(first), opened | {"settle": ""})).text
    assert WorkUp.objects.get().unsettled == "branches"
