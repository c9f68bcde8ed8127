"""One patient, as two members of a team meet them."""

import io

from pypdf import PdfReader

from predictor.clinical import references
from predictor.clinical.known import KNOWN
from predictor.models.user import LONGEST_FULL_NAME
from tests.browser.clinic import STABLE, enter, follow, press, record_ct, shows, sign_in
from tests.drills import query
from tests.site import PASSWORD

PATIENT = STABLE | {"Age": "58", "Sex": "Male", "Chest pain": "Atypical"}


def test_two_colleagues_share_a_patient_without_losing_a_result(site, new_page, check):
    for name in ("ada", "ben"):
        site.command("add_user", name, "--role", "clinician", "--team", "Cardiology", input=f"{PASSWORD}\n")
    ada, ben = (sign_in(new_page(base_url=site.url), name) for name in ("ada", "ben"))
    enter(ada, PATIENT | {"Patient reference": "Müller 1041"})
    press(ada, "Assess")
    first = ada.url
    follow(ada, "Change or add findings")

    enter(
        ben,
        STABLE | {"Patient reference": "MULLER1041", "Maximum heart rate": "120", "Chest pain": "Atypical"},
    )
    press(ben, "Assess")
    check(ben)
    enter(ben, {"Is this the same episode?": "Add"})
    press(ben, "Continue")

    enter(ada, {"Maximum heart rate": "150", "Perfusion scan": "Normal"})
    press(ada, "Assess again")
    shows(ada, "120 beats/min by ben")
    check(ada)
    enter(ada, {"Maximum heart rate": "120"})
    press(ada, "Assess again")
    record_ct(ada, "3")
    check(ada)

    ben.goto(first)
    ben.emulate_media(media="print")
    assert "Superseded" in ben.locator("main").inner_text()
    ben.emulate_media(media="screen")
    query(
        site,
        "UPDATE predictor_workup SET unsettled = 'branches' WHERE team_id IN "
        "(SELECT id FROM predictor_team WHERE name = 'Cardiology')",
    )
    follow(ben, "Worklist")
    check(ben)
    follow(ben, "Müller 1041")
    follow(ben, "Settle or split it")
    check(ben)
    press(ben, "Settle as one patient")

    follow(ben, "Void the work-up")
    check(ben)
    enter(ben, {"Reason": "Entered for the wrong patient"})
    press(ben, "Void the work-up")
    shows(ben, "Do not use this result")
    follow(ben, "Worklist")
    shows(ben, "No patients yet")


def printed(page, link):
    """Opens a document from the result, checks that it takes one page on each paper, and gives its text."""
    follow(page, link)
    for font in ("DejaVu Sans", "Liberation Sans"):  # a wide one and a narrow one
        page.evaluate("font => document.body.style.fontFamily = font", font)
        for paper in ("A4", "Letter"):
            assert len(PdfReader(io.BytesIO(page.pdf(format=paper))).pages) == 1, (link, font, paper)
    return page.locator("article").inner_text()


def add_findings(page, findings):
    follow(page, "Change or add findings")
    enter(page, findings)
    press(page, "Assess again")


def record_plan(page, link, answers):
    follow(page, link)
    enter(page, answers)
    press(page, "Record the plan")


def test_a_patient_goes_through_three_tests_to_a_letter_and_discharge(site, new_page, check):
    site.add_user("cleo", "clinician", PASSWORD)
    page = sign_in(new_page(base_url=site.url), "cleo")
    enter(page, PATIENT | {"Patient reference": "MRN-58"})
    press(page, "Assess")
    record_plan(page, "Record the plan", {"What did you decide?": "Calcium", "Due by": "2020-01-01"})
    follow(page, "Worklist")
    shows(page, "Overdue")
    follow(page, "MRN-58")

    add_findings(page, {"CT calcium score": "450"})
    shows(page, "Done or overtaken")
    assert "100 people" in printed(page, "Patient's sheet")
    check(page)
    follow(page, "Back to the result")

    record_ct(page, "3")
    assert page.get_by_role("heading", level=1).inner_text() == "Obstructive coronary artery disease"
    shows(page, "Arrange stress imaging")
    add_findings(page, {"Stress imaging": "Normal"})
    shows(page, "Treat the symptoms")
    record_plan(page, "Record a new plan", {"What did you decide?": "Treat", "Note": "Please review in May."})
    follow(page, "Close the work-up")
    enter(page, {"Why is it ending?": "Discharged"})
    press(page, "Close the work-up")
    check(page)

    letter = printed(page, "Letter")
    check(page)
    for words in ("MRN-58", "CAD-RADS 3", "score: 450", "Stress imaging: Normal", "in May", "was discharged"):
        assert words in letter
    follow(page, "Worklist")
    shows(page, "Discharged")


def test_the_fullest_letter_and_sheet_each_take_one_page(site, new_page):
    findings = {
        name: finding.decode(len(finding.options) - 1) if finding.options else finding.maximum
        for name, finding in KNOWN.items()
    }
    findings |= {"presentation": "stable", "ecg_uninterpretable": False}
    api = site.client("clinician")
    site.add_user("printer", "admin", PASSWORD)
    doctor = sign_in(new_page(base_url=site.url), "printer")
    made = api.post("predictions/", json={"reference": "W" * references.LONGEST, "findings": findings}).json()
    address = f"predictions/{made['id']}/"
    api.put(f"{address}outcome/", json={"confirmed_by": "ct", "cad_rads": "n"}).raise_for_status()
    plan = {"code": "ct_angiography", "due": "2099-09-30", "note": "Warm " * 60}
    api.put(f"{address}plan/", json=plan).raise_for_status()
    name = "Dr Wolfeschlegelsteinhausen-Bergerdorff".ljust(LONGEST_FULL_NAME, "m")
    query(site, "UPDATE predictor_user SET full_name = %s WHERE username = %s", name, made["user"])
    for link, words in (("Letter", name), ("Patient's sheet", "Call the emergency number")):
        doctor.goto(f"/assessments/{made['id']}/")
        assert words in printed(doctor, link)
