"""Once a chart gains an acute diagnosis, every page, list and document calls for emergency assessment."""

import pytest

from predictor.clinical.next_step import NEXT_STEPS
from predictor.clinical.plans import PLANS
from predictor.models import WorkUp
from predictor.services.work_ups import plans, results
from tests.integration.api.conftest import Api
from tests.integration.ehr.launching import amend, assess, assessment_on, launch, submit
from tests.integration.ehr.test_cds_hooks import cards_for, view
from tests.integration.pages.reading import Page
from tests.record_system import UNSTABLE_ANGINA, condition, outcome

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
    work_up = Api(made.user).call("get", f"predictions/{made.pk}/")["work_up"]
    assert (work_up["acute_diagnosis"], work_up["conclusion"]["advice"]["urgency"]) == (True, "today")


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


def test_a_clinician_who_saw_it_and_chose_stable_is_not_overruled_until_there_is_another(client, ehr):
    ehr.resources.append(condition("p1", UNSTABLE_ANGINA, days=60))
    made = assessment_on(submit(client, launch(client, ehr), **{"findings.presentation": "stable"}))
    result, letter = Page(launch(client, ehr)).text, Page(client.get(f"/assessments/{made.pk}/letter/")).text
    assert urgency() != "today"
    assert all("Acute diagnosis" in each and EMERGENCY.instruction not in each for each in (result, letter))
    (card,) = cards_for(ehr, view(ehr))
    assert card["indicator"] == "warning"
    ehr.resources.append(condition("p1", NSTEMI, days=0))
    launch(client, ehr)
    assert urgency() == "today"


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


def test_it_is_not_lost_when_the_work_up_is_merged_into_another(client, ehr):
    made = assess(client, ehr)
    ehr.resources.append(condition("p1", UNSTABLE_ANGINA))
    launch(client, ehr)
    api = Api(made.user)
    kept = api.call("post", f"predictions/{made.pk}/merge/", {"into": api.assess(made.findings)["id"]})
    assert kept["work_up"]["conclusion"]["advice"]["code"] == "emergency"
