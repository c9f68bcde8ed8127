"""The GP's letter and the patient's sheet, for many kinds of patient."""

import re

import pytest

from predictor.clinical.cad_rads import GRADES
from predictor.clinical.diagnosis import in_100
from predictor.clinical.plans import PLANS
from predictor.models import Prediction
from tests import made_up
from tests.integration.pages.reading import Page, client_of
from tests.integration.work_ups.steps import FINDINGS, amend, audited, close, confirm, ct, plan, read

LOW_RISK = {"presentation": "stable", "age": 42, "sex": "female", "chest_pain": "non_anginal"}
PATIENTS = [
    LOW_RISK,
    FINDINGS,
    FINDINGS | {"calcium_score": 1200, "stress_imaging": "abnormal", "st_depression": 2},
    *(FINDINGS | {"presentation": each} for each in ("unstable", "known_disease", "no_symptoms")),
]


def documents(api, assessment):
    return [api.call("get", f"predictions/{assessment['id']}/{end}/") for end in ("note", "patient-sheet")]


def reading_grade(text):
    """The Flesch-Kincaid grade, with syllables counted as runs of vowels. A child of twelve is in grade 6."""
    words = re.findall(r"[a-z']+", text.lower())
    syllables = sum(max(1, len(re.findall(r"[aeiouy]+", word.removesuffix("e")))) for word in words)
    return 0.39 * len(words) / text.count(".") + 11.8 * syllables / len(words) - 15.59


@pytest.mark.parametrize("findings", PATIENTS)
def test_both_documents_are_fit_for_their_readers_after_any_ct(api, findings):
    made = api.assess(findings)
    for grade in (None, *GRADES):
        conclusion = (ct(api, made, grade) if grade else made)["work_up"]["conclusion"]
        letter, sheet = documents(api, made)
        assert conclusion["headline"] in letter
        assert not re.search(r"\bvot|neighbour|not done|not recorded:", letter, re.IGNORECASE)
        assert not re.search(r"health|obstructive|CAD-RADS|ischaemia|%", sheet, re.IGNORECASE)
        assert all("ambulance" in each for each in (letter, sheet))
        assert PLANS[conclusion["advice"]["code"]].for_the_patient in sheet
        assert reading_grade(sheet) <= 6
        stable = findings["presentation"] == "stable"
        assert ("in 100" in letter) == stable
        assert sheet.count("●") == (in_100(made["probability"]) if stable and grade in (None, "n") else 0)


def test_they_give_the_plan_while_it_holds_and_only_the_letter_has_its_note(api, colleague_api, team):
    made = api.assess(FINDINGS)
    plan(colleague_api, made, "stress_imaging", due="2099-03-01", note="Allergic to contrast.")
    letter, sheet = documents(api, made)
    assert "Stress imaging, by 1 March 2099. Allergic to contrast." in letter
    assert "Written by colleague, Cardiology," in letter
    assert "1 March 2099" in sheet
    assert "Allergic" not in sheet

    amend(api, made, stress_imaging="abnormal")
    assert all("2099" not in each for each in documents(api, made))


def test_a_discharged_patient_is_promised_no_test_unless_an_urgent_result_follows(api):
    made = api.assess(FINDINGS)
    close(api, made)
    assert PLANS[made["advice"]["code"]].for_the_patient not in documents(api, made)[1]
    ct(api, made, "4b")
    letter, sheet = documents(api, made)
    assert "needs action" in letter
    assert PLANS["invasive_angiography"].for_the_patient in sheet
    assert "have ended" not in sheet


def test_the_sheet_gives_no_result_from_earlier_rules_or_of_a_void_work_up(api):
    earlier, void = api.assess(LOW_RISK), api.assess(LOW_RISK)
    stored = Prediction.objects.get(pk=earlier["id"])
    stored.advice_code = ""
    advice = {"code": None, "urgency": None, "text": "Consider deferring further tests."}
    stored.answer |= {"steps": [], "decision": None, "advice": advice}
    stored.save()
    api.call("post", f"predictions/{void['id']}/void/", {"reason": "Entered twice"})
    assert "earlier rules" in documents(api, earlier)[0]
    for each in (earlier, void):
        assert not re.search("unlikely|●", documents(api, each)[1])


def test_another_outcome_is_given_as_the_chance_of_the_event_until_it_is_confirmed(admin_api, api, signed_in):
    admin_api.go_live(admin_api.add_dataset(made_up.hospital(), outcome="Ten-year risk"), model="risk")
    made = api.assess({"chest_pain": "none", "vessels": 0, "thallium": "normal"}, model="risk")
    count = in_100(1 - made["probability"])
    assert made["diagnosis"] == "absent"
    letter, sheet = documents(api, made)
    assert f"About {count} in 100" in letter
    assert sheet.count("●") == count
    assert f"{count} in 100 for “present”" in Page(signed_in.get("/assessments/")).text.replace("\xa0", " ")
    confirm(api, made)
    letter, sheet = documents(api, made)
    assert "most likely" not in letter
    assert "●" not in sheet
    headline = "Ten-year risk: present (confirmed)"
    assert read(api, made)["work_up"]["conclusion"] == {"headline": headline, "advice": None}
    assert f"CONCLUSION\n{headline}." in letter
    assert f'<h1 id="headline">{headline}</h1>' in signed_in.get(f"/assessments/{made['id']}/").text
    worklist = Page(signed_in.get("/assessments/")).text.replace("\xa0", " ")
    assert ("Confirmed: present" in worklist, "in 100" in worklist) == (True, False)
    assert "prediction" not in api.get(f"/api/v1/predictions/{made['id']}/fhir/").json()
    api.call("delete", f"predictions/{made['id']}/outcome/", expect=204)
    assert read(api, made)["work_up"]["conclusion"]["headline"] == made["headline"]


def test_the_letter_is_signed_with_a_full_name_that_its_user_or_an_admin_gave(api, signed_in, admin):
    made = api.assess(FINDINGS)
    plan(api, made, "no_test")
    signed_in.post("/name/", {"full_name": "Dr Ada  Okafor"})
    letter = documents(api, made)[0]
    for words in ("Written by Dr Ada Okafor on", "Assessed by Dr Ada Okafor on", "Dr Ada Okafor chose this"):
        assert words in letter
    assert "at most 100" in Page(signed_in.post("/name/", {"full_name": "A" * 101})).text
    client_of(admin).post(f"/admin/users/{api.user.pk}/name/", {"full_name": ""})
    assert "Written by clinician on" in documents(api, made)[0]
    assert audited("name_changed") == [
        ("admin", "clinician to no name"),
        ("clinician", "clinician to “Dr Ada Okafor”"),
    ]


@pytest.mark.parametrize(("number", "words"), [("", "the emergency number"), ("999", "999")])
def test_both_documents_name_the_sites_emergency_number(api, settings, number, words):
    settings.EMERGENCY_NUMBER = number
    for document in documents(api, api.assess(FINDINGS)):
        assert f"call {words} for an ambulance" in document.lower()


def test_a_note_stays_text_on_the_letters_page(api, signed_in):
    made = api.assess(FINDINGS, reference="<b>1</b>")
    plan(api, made, "other", note="<i>Wait</i>")
    page = Page(signed_in.get(f"/assessments/{made['id']}/letter/"))
    assert "<i>Wait</i>" in page.text
    assert not {"b", "i"} & {tag for tag, _ in page.tags}


@pytest.mark.parametrize("reason", ["referred", "did_not_attend"])
def test_closing_does_not_tell_an_unstable_patient_to_wait(api, reason):
    made = api.assess(FINDINGS | {"presentation": "unstable"})
    close(api, made, reason)
    sheet = documents(api, made)[1]
    assert PLANS["emergency"].for_the_patient in sheet
    assert "call us" not in sheet.lower()


def test_the_sheet_gives_no_chance_that_passes_over_a_test(admin_api):
    admin_api.go_live(admin_api.statlog(), classifier="paper_knn", folds=2)
    letter, sheet = documents(admin_api, admin_api.assess(LOW_RISK | {"calcium_score": 1500}))
    assert ("in 100" in letter, "100 people" in sheet) == (True, False)


def test_the_letter_names_an_abnormal_test_once(api):
    for findings in LOW_RISK, FINDINGS:
        letter = documents(api, api.assess(findings | {"stress_imaging": "abnormal"}))[0]
        assert letter.count("abnormal stress imaging") == 1
