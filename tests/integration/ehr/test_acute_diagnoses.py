"""Once a chart gains an acute diagnosis, every page, list and document calls for emergency assessment."""

from datetime import timedelta

import pytest
from django.utils import timezone

from predictor.clinical.next_step import NEXT_STEPS
from predictor.clinical.plans import PLANS
from predictor.models import WorkUp
from predictor.services.work_ups import plans, results, work_ups
from tests.integration.api.conftest import Api
from tests.integration.ehr.launching import amend, assess, assessment_on, launch, submit
from tests.integration.ehr.test_cds_hooks import cards_for, view
from tests.integration.pages.reading import Page
from tests.record_system import UNSTABLE_ANGINA, condition, days_ago, outcome

NSTEMI = "401314000"
EMERGENCY = NEXT_STEPS["emergency"]


def urgency():
    return WorkUp.objects.get().urgency


def record(made, **result):
    results.record(user=made.user, work_up=made.work_up, **result)


@pytest.mark.parametrize("code", [UNSTABLE_ANGINA, NSTEMI])
@pytest.mark.parametrize("grade", [None, "0"])
def test_a_relaunch_reaches_the_letter_the_sheet_the_worklist_and_rest(client, ehr, code, grade):
    made = assess(client, ehr)
    if grade:
        record(made, confirmed_by="ct", cad_rads=grade)
    plans.record(user=made.user, work_up=made.work_up, code="no_test", due=None, note="")
    ehr.resources.append(condition("p1", code))
    (card,) = cards_for(ehr, view(ehr))
    assert (card["indicator"], EMERGENCY.instruction in card["detail"]) == ("critical", True)

    result = Page(launch(client, ehr)).text
    letter, sheet, worklist = (
        Page(client.get(f"/assessments/{end}")).text
        for end in (f"{made.pk}/letter/", f"{made.pk}/patient-sheet/", "?stage=attention")
    )
    assert all(EMERGENCY.instruction in each for each in (result, letter))
    assert result.count("Acute diagnosis") == 1
    assert PLANS["emergency"].for_the_patient in sheet
    assert f"Today {EMERGENCY.label}" in worklist
    for reassuring in ("in 100", "100 people", PLANS["no_test"].label, PLANS["no_test"].for_the_patient):
        assert reassuring not in f"{letter} {sheet} {worklist}"
    assert "updated from the patient's record on" in letter
    answer = Api(made.user).call("get", f"predictions/{made.pk}/")
    work_up = answer["work_up"]
    assert (work_up["acute_diagnosis"], work_up["conclusion"]["advice"]["urgency"]) == (True, "today")
    assert (answer["headline"], answer["advice"]["code"]) == (EMERGENCY.headline, "emergency")


@pytest.mark.parametrize("code", [UNSTABLE_ANGINA, NSTEMI])
def test_the_form_says_why_it_has_chosen_unstable(client, ehr, code):
    ehr.resources.append(condition("p1", code))
    form = Page(launch(client, ehr)).text
    assert "The record has an acute diagnosis: A diagnosis (condition" in form
    assert "choose Unstable" not in form


def test_only_a_complete_reading_without_it_ends_the_emergency(client, ehr):
    made = assess(client, ehr)
    ehr.resources.append(acute := condition("p1", UNSTABLE_ANGINA))
    launch(client, ehr)
    amend(made)
    assert urgency() == "today"
    ehr.resources.remove(acute)
    ehr.faults["GET /fhir/Condition"] = lambda *_: outcome(500, "exception")
    launch(client, ehr)
    assert urgency() == "today"
    ehr.faults.clear()
    assert "in 100" in Page(launch(client, ehr)).text
    assert urgency() != "today"


@pytest.mark.parametrize("days", [0, 20])
def test_a_clinician_who_saw_it_and_chose_stable_is_overruled_only_while_there_is_another(client, ehr, days):
    ehr.resources.append(condition("p1", UNSTABLE_ANGINA, days=5))
    made = assessment_on(submit(client, launch(client, ehr), **{"findings.presentation": "stable"}))
    result, letter = Page(launch(client, ehr)).text, Page(client.get(f"/assessments/{made.pk}/letter/")).text
    assert urgency() != "today"
    assert all("Acute diagnosis" in each and EMERGENCY.instruction not in each for each in (result, letter))
    (card,) = cards_for(ehr, view(ehr))
    assert card["indicator"] == "warning"
    ehr.resources.append(another := condition("p1", NSTEMI, days=days))
    (card,) = cards_for(ehr, view(ehr))
    launch(client, ehr)
    assert (card["indicator"], urgency()) == ("critical", "today")
    ehr.resources.remove(another)
    launch(client, ehr)
    assert urgency() != "today"


def test_an_answered_diagnosis_does_not_come_back_when_a_newer_one_goes(client, ehr):
    made = assess(client, ehr)
    ehr.resources += [condition("p1", UNSTABLE_ANGINA, days=0), newer := condition("p1", NSTEMI, days=0)]
    launch(client, ehr)
    record(made, confirmed_by="invasive", outcome="present")
    ehr.resources.remove(newer)
    launch(client, ehr)
    assert urgency() == "soon"


@pytest.mark.parametrize(
    ("onset", "angiogram", "expected"),
    [(10, 9, "soon"), (10, 10, "today"), (10, 11, "today"), (400, 9, "today")],
)
def test_an_angiogram_answers_only_what_began_before_it(client, ehr, onset, angiogram, expected):
    made = assess(client, ehr)
    performed_on = timezone.localdate() - timedelta(days=angiogram)
    record(made, confirmed_by="invasive", outcome="present", performed_on=performed_on)
    ehr.resources.append(condition("p1", UNSTABLE_ANGINA, days=onset) | {"recordedDate": days_ago(7)})
    launch(client, ehr)
    assert urgency() == expected


def test_a_later_invasive_angiogram_answers_that_diagnosis_but_not_the_next(client, ehr):
    made = assess(client, ehr)
    ehr.resources.append(condition("p1", UNSTABLE_ANGINA))
    launch(client, ehr)
    record(made, confirmed_by="invasive", outcome="present")
    launch(client, ehr)
    assert urgency() == "soon"
    ehr.resources.append(condition("p1", NSTEMI, days=0))
    launch(client, ehr)
    assert urgency() == "today"


def test_it_outranks_the_urgency_that_an_upgrade_gave(client, ehr):
    assess(client, ehr)
    WorkUp.objects.update(needs_reassessment=True, urgency="soon")
    ehr.resources.append(condition("p1", UNSTABLE_ANGINA))
    launch(client, ehr)
    assert urgency() == "today"


def test_an_infarct_of_over_four_weeks_ago_is_known_disease(client, ehr):
    ehr.resources.append(condition("p1", NSTEMI, days=40))
    assert assess(client, ehr).advice["code"] == "known_disease"


def test_a_merge_passes_the_diagnosis_and_its_chart_to_the_work_up_that_is_kept(client, ehr):
    made = assess(client, ehr)
    ehr.resources.append(acute := condition("p1", UNSTABLE_ANGINA))
    launch(client, ehr)
    api = Api(made.user)
    kept = api.call("post", f"predictions/{made.pk}/merge/", {"into": api.assess(made.findings)["id"]})
    assert kept["work_up"]["conclusion"]["advice"]["code"] == "emergency"
    assert [card["indicator"] for card in cards_for(ehr, view(ehr))] == ["critical"]
    ehr.resources.remove(acute)
    assert "in 100" in Page(launch(client, ehr)).text
    assert WorkUp.objects.counted().get().urgency != "today"


def test_it_outlasts_a_corrected_reference_until_the_right_chart_is_read(client, ehr):
    made = assess(client, ehr)
    ehr.resources.append(condition("p1", UNSTABLE_ANGINA))
    launch(client, ehr)
    form = launch(client, ehr, "p2")
    work_ups.correct_reference(user=made.user, work_up=made.work_up, reference=Page(form).values["reference"])
    assert urgency() == "today"
    submit(client, form, adopt=made.work_up_id)
    assert urgency() != "today"
