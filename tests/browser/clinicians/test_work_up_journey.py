"""One patient, as two members of a team meet them."""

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
