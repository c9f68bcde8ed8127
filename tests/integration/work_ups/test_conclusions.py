"""What leads once a work-up has an angiogram, an emergency, or disease on its chart."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from predictor.clinical import angiograms
from predictor.models import WorkUp
from predictor.services.work_ups import record_links
from predictor.services.work_ups.record_links import ChartReading
from tests.integration.pages.reading import Page, send
from tests.integration.work_ups.steps import (
    FINDINGS,
    TYPED,
    amend,
    audited,
    close,
    confirm,
    ct,
    listed,
    plan,
    read,
    training_cases,
)

LOW_RISK = {"presentation": "stable", "age": 42, "sex": "female", "chest_pain": "non_anginal"}
UNSTABLE = FINDINGS | {"presentation": "unstable"}


def advised(api, assessment):
    return read(api, assessment)["work_up"]["conclusion"]["advice"]["code"]


def everything_shown(api, client, assessment):
    address = f"{assessment['id']}/"
    pages = ("", address, f"{address}letter/", f"{address}patient-sheet/", f"{address}plan/")
    return [
        *(client.get(f"/assessments/{page}").content.decode().split("<main")[1] for page in pages),
        *(api.call("get", f"predictions/{address}{end}/") for end in ("note", "patient-sheet")),
    ]


def flag_on_chart(api, assessment):
    work_up = WorkUp.objects.get(pk=assessment["work_up"]["id"])
    record_links.note_reading(work_up, user=api.user, reading=ChartReading(None, "1", True, {}, []))


def test_disease_on_ct_replaces_a_low_estimate_everywhere_until_it_is_removed(api, signed_in):
    made = api.assess(LOW_RISK)
    assert made["diagnosis"] == "unlikely"
    assert made["work_up"]["conclusion"] == {"headline": made["headline"], "advice": made["advice"]}

    conclusion = ct(api, made, "4b")["work_up"]["conclusion"]
    assert (conclusion["advice"]["code"], conclusion["advice"]["urgency"]) == ("invasive_angiography", "soon")
    assert api.call("get", "predictions/")["results"][0]["work_up"]["conclusion"] == conclusion
    for shown in everything_shown(api, signed_in, made):
        assert "is unlikely" not in shown
        assert made["advice"]["text"][:35] not in shown
    risk = api.get(f"/api/v1/predictions/{made['id']}/fhir/").json()
    assert risk["note"][0]["text"] == f"{conclusion['headline']}."
    assert "prediction" not in risk

    api.call("delete", f"predictions/{made['id']}/outcome/", expect=204)
    assert advised(api, made) == "no_test"


def test_a_later_scan_changes_the_conclusion_and_reading_never_decides_it_again(api, signed_in, monkeypatch):
    made = api.assess(FINDINGS)
    ct(api, made, "3")
    assert advised(api, made) == "stress_imaging"
    amend(api, made, stress_imaging="normal")
    monkeypatch.delattr(angiograms, "conclude")
    everything_shown(api, signed_in, made)
    assert advised(api, made) == "treat_and_review"


@pytest.mark.parametrize("findings", [UNSTABLE, FINDINGS | {"st_depression": -2}])
def test_an_emergency_leads_over_a_ct_and_ends_with_a_later_invasive_angiogram(api, findings):
    made = api.assess(findings)
    ct(api, made, "0")
    confirm(api, made, "absent", confirmed_by="invasive", performed_on="2020-01-01")
    assert advised(api, made) == "emergency"
    confirm(api, made, "absent", confirmed_by="invasive", performed_on=str(timezone.localdate()))
    assert advised(api, made) == "no_test"
    amend(api, made, cholesterol=200)  # which carries the finding forward, and does not renew it
    assert advised(api, made) == "no_test"


def test_an_emergency_after_an_angiogram_leads_until_the_finding_changes_or_the_work_up_closes(api):
    made = api.assess(FINDINGS)
    confirm(api, made, "absent", confirmed_by="invasive")
    later = amend(api, made, presentation="unstable")
    assert advised(api, made) == "emergency"
    close(api, made, "referred")
    assert advised(api, made) == "no_test"
    later = amend(api, later, st_depression=-2)
    assert advised(api, made) == "emergency"
    amend(api, later, presentation="stable", st_depression=0)
    assert advised(api, made) == "no_test"


def test_the_worklist_puts_the_urgent_and_the_overdue_first(api, signed_in):
    made = {
        name: api.assess(FINDINGS, reference=name) for name in ("late result", "soon", "overdue", "closed")
    }
    api.assess(UNSTABLE, reference="today")
    api.assess(LOW_RISK, reference="open")
    for name in ("late result", "closed"):
        close(api, made[name])
    ct(api, made["late result"], "5")
    ct(api, made["closed"], "1")
    amend(api, made["soon"], calcium_score=2000)
    plan(api, made["overdue"], "ct_angiography", due=str(timezone.localdate() - timedelta(days=1)))

    assert listed(signed_in) == ["today", "soon", "late result", "overdue", "open", "closed"]
    assert "Calcium score 2,000" in signed_in.get("/assessments/").content.decode()
    close(api, made["late result"], "referred")
    assert listed(signed_in, stage="attention") == ["today", "soon", "overdue"]


def test_the_audit_counts_the_plans_that_followed_the_advice(api, admin_api):
    for grade, code in (("4a", "stress_imaging"), ("4b", "stress_imaging"), ("3", "stress_imaging")):
        made = api.assess(FINDINGS)
        ct(api, made, grade)
        plan(api, made, code)
    total = admin_api.call("get", "clinic-audit/")["total"]
    assert (total["plans"], total["plans_following_advice"]) == (3, 2)


def test_disease_that_the_chart_shows_later_withholds_the_number_but_keeps_the_case(api, signed_in):
    made = api.assess(LOW_RISK)
    flag_on_chart(api, made)
    assert advised(api, made) == "known_disease"
    for shown in everything_shown(api, signed_in, made):
        assert "in 100" not in shown.replace("&nbsp;", " ")
        assert "is unlikely" not in shown
    confirm(api, made)
    assert len(training_cases()) == 1


def test_an_assessment_made_with_disease_on_the_chart_is_no_training_case(api):
    made = api.assess(FINDINGS)
    flag_on_chart(api, made)
    amend(api, made, cholesterol=200)
    confirm(api, made)
    assert training_cases() == []


@pytest.mark.parametrize(("answer", "presentation"), [("yes", "known_disease"), ("no", "stable")])
def test_disease_proven_under_that_reference_is_put_to_the_clinician(api, signed_in, answer, presentation):
    first = api.assess(FINDINGS, reference="MRN-1")
    ct(api, first, "4a")
    close(api, first, "referred")
    asked = send(signed_in, TYPED | {"reference": "mrn-1"}, "/")
    assert asked.context["proven"]
    assert WorkUp.objects.count() == 1

    signed_in.post("/", Page(asked).values | {"proven_disease": f"{answer} {first['id']}"})
    assert WorkUp.objects.exclude(pk=first["id"]).get().latest.findings["presentation"] == presentation


def test_disease_that_the_clinician_may_not_see_is_not_put_to_them(colleague_api, signed_in):
    ct(colleague_api, colleague_api.assess(FINDINGS, reference="MRN-1"), "4a")
    send(signed_in, TYPED | {"reference": "MRN-1"}, "/")
    assert WorkUp.objects.count() == 2


def warned(answer):
    return [each["message"] for each in answer["warnings"] if each["code"] == "proven_disease"]


def test_a_program_is_warned_of_proven_disease_if_its_user_may_see_that(api, admin_api, colleague_api):
    ct(api, first := api.assess(FINDINGS, reference="MRN-1"), "4a")
    assert not warned(colleague_api.assess(FINDINGS, reference="MRN-1"))
    body, key = {"findings": FINDINGS, "reference": "mrn-1"}, {"Idempotency-Key": "1"}
    made, repeated = (admin_api.call("post", "predictions/", body, expect=201, headers=key) for _ in "12")
    assert first["id"] in warned(made)[0]
    assert repeated == made
    assert [actor for actor, seen in audited("viewed") if seen == first["id"]] == ["admin"]
    # The new work-up's other readers may have no right to the earlier one.
    assert not warned(read(admin_api, made))
    assert warned(api.assess(FINDINGS, reference="MRN-1"))
    assert not warned(api.assess(FINDINGS | {"presentation": "known_disease"}, reference="MRN-1"))
    api.call("post", f"predictions/{first['id']}/void/", {"reason": "Another patient"})
    assert not warned(api.assess(FINDINGS, reference="MRN-1"))


def test_looking_for_proven_disease_takes_one_indexed_query_and_only_with_a_reference(api):
    ct(api, api.assess(FINDINGS, reference="MRN-1"), "0")
    with CaptureQueriesContext(connection) as queries:
        api.assess(FINDINGS)
        without = len(queries)
    with CaptureQueriesContext(connection) as queries:
        assert not warned(api.assess(FINDINGS, reference="MRN-1"))
    assert len(queries) == without + 1
    if connection.vendor == "sqlite":  # PostgreSQL prefers to scan so small a table
        (search,) = (each["sql"] for each in queries if "predictor_confirmedoutcome" in each["sql"])
        steps = str(connection.cursor().execute(f"EXPLAIN QUERY PLAN {search}").fetchall())
        assert ("confirmed_references" in steps, "SCAN" in steps) == (True, False)


@pytest.mark.parametrize(
    ("code", "grade", "overtaken"),
    [("treat_and_review", "2", True), ("stress_imaging", "4b", True), ("invasive_angiography", "4b", False)],
)
def test_only_a_test_that_is_still_advised_outlasts_an_angiogram(api, code, grade, overtaken):
    made = api.assess(FINDINGS | {"exercise_angina": True, "st_depression": 3})
    plan(api, made, code)
    assert ct(api, made, grade)["work_up"]["plan"]["overtaken"] == overtaken
