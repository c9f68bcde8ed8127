"""Each row of the table of conclusions after an angiogram."""

import pytest

from predictor.clinical.angiograms import Angiogram, conclude
from predictor.clinical.cad_rads import GRADES
from tests.pathway import patient_of

NORMAL_SCAN, ABNORMAL_SCAN = {"stress_imaging": "normal"}, {"thallium": "fixed_defect"}
BOTH_SCANS = NORMAL_SCAN | ABNORMAL_SCAN
HIGH_RISK = {"exercise_angina": True, "st_depression": 3}
NO_TEST, TREAT = ("no_test", "none"), ("treat_and_review", "routine")
ANGIOGRAPHY, IMAGING = ("invasive_angiography", "soon"), ("stress_imaging", "soon")
UNGRADED, CLEAR = Angiogram("ct", "present"), Angiogram("invasive", "absent")


def ct(grade):
    return Angiogram("ct", GRADES[grade].outcome, grade)


def concluded(*angiograms, findings=None, estimate=0.3, **more):
    patient = patient_of({"age": 60} | (findings or {}))
    return conclude(angiograms, patient, estimate, **more)


@pytest.mark.parametrize(
    ("angiogram", "findings", "estimate", "kind", "step"),
    [
        (ct("0"), HIGH_RISK, 0.9, "clear", NO_TEST),
        (ct("0"), ABNORMAL_SCAN, 0.3, "clear", TREAT),
        (ct("1"), {}, 0.02, "plaque", TREAT),
        (ct("2"), ABNORMAL_SCAN, 0.9, "plaque", TREAT),
        (ct("3"), {}, 0.02, "obstructive", IMAGING),
        (ct("3"), BOTH_SCANS, 0.1, "obstructive", ANGIOGRAPHY),
        (ct("3"), NORMAL_SCAN | HIGH_RISK, 0.3, "obstructive", ANGIOGRAPHY),
        (ct("3"), {"st_depression": 1}, 0.86, "obstructive", ANGIOGRAPHY),
        (ct("3"), {"st_depression": 1}, 0.85, "obstructive", IMAGING),
        (ct("3"), NORMAL_SCAN, 0.6, "obstructive", TREAT),
        *((ct(grade), NORMAL_SCAN, 0.02, "severe", ANGIOGRAPHY) for grade in ("4a", "4b", "5")),
        (ct("n"), {}, 0.6, "not_diagnostic", ("stress_imaging", "routine")),
        (ct("n"), HIGH_RISK, 0.1, "not_diagnostic", ANGIOGRAPHY),
        (ct("n"), ABNORMAL_SCAN, 0.1, "not_diagnostic", ANGIOGRAPHY),
        (ct("n"), NORMAL_SCAN, 0.16, "not_diagnostic", ANGIOGRAPHY),
        (ct("n"), NORMAL_SCAN, 0.15, "not_diagnostic", TREAT),
        (UNGRADED, {}, 0.3, "obstructive", IMAGING),
        (UNGRADED, NORMAL_SCAN, 0.3, "obstructive", ("treat_and_review", "soon")),
        (Angiogram("", "present"), ABNORMAL_SCAN, 0.3, "obstructive", ANGIOGRAPHY),
        (Angiogram("invasive", "present"), {}, 0.3, "confirmed", ("treat_and_review", "soon")),
        (CLEAR, {"calcium_score": 0}, 0.9, "not_obstructive", NO_TEST),
        (CLEAR, {"calcium_score": 5}, 0.3, "not_obstructive", TREAT),
        (Angiogram("ct", "absent"), {"vessels": 1}, 0.3, "not_obstructive", TREAT),
        (Angiogram("", "absent"), ABNORMAL_SCAN, 0.3, "not_obstructive", TREAT),
    ],
)
def test_each_result_has_its_conclusion_and_next_step(angiogram, findings, estimate, kind, step):
    found = concluded(angiogram, findings=findings, estimate=estimate)
    assert (found["kind"], (found["advice"]["code"], found["advice"]["urgency"])) == (kind, step)
    assert ("get_grade" in found["prompts"]) == (kind == "obstructive" and not angiogram.cad_rads)


@pytest.mark.parametrize(("grade", "step"), [("0", NO_TEST), ("n", NO_TEST), ("1", TREAT), ("4a", TREAT)])
def test_the_invasive_angiogram_decides_but_plaque_on_the_ct_still_counts(grade, step):
    found = concluded(ct(grade), CLEAR)
    assert (found["kind"], found["advice"]["code"]) == ("not_obstructive", step[0])
    assert ("prevention" in found["prompts"]) == (step == TREAT)


def test_stress_imaging_is_an_alternative_only_for_grade_4a_with_no_scan():
    assert concluded(ct("4a"))["alternative"] == "stress_imaging"
    assert concluded(ct("4a"), findings=NORMAL_SCAN)["alternative"] is None
    assert concluded(ct("4b"))["alternative"] is None


@pytest.mark.parametrize("grade", GRADES)
def test_microvascular_angina_is_raised_only_where_no_obstruction_was_found(grade):
    prompts = concluded(ct(grade), findings={"chest_pain": "typical_angina"})["prompts"]
    assert ("microvascular" in prompts) == (GRADES[grade].outcome == "absent")


def test_an_emergency_leads_over_any_angiogram():
    found = concluded(ct("0"), emergency=True)
    assert found["kind"] == found["advice"]["code"] == "emergency"
    assert found["advice"]["urgency"] == "today"
