"""An admin erases a work-up that a dataset already holds, on a site with a retention period."""

from tests.browser.clinic import follow, press, shows, sign_in
from tests.drills import PATIENT, query


def test_an_admin_erases_a_work_up_and_is_told_what_stays(new_site, new_page, check):
    site = new_site(start=False, HEARTDSS_KEEP_YEARS=0.05).prepared(staffed=True).start("web")
    api = site.client("admin")
    made = api.post("predictions/", json=PATIENT | {"reference": "MRN-4471"}).json()["id"]
    api.put(f"predictions/{made}/outcome/", json={"outcome": "present"}).raise_for_status()
    api.post("models/coronary/confirmed-cases/").raise_for_status()

    desk = sign_in(new_page(base_url=site.url), "admin")
    desk.goto("/admin/")
    follow(desk, "See which")
    check(desk)
    follow(desk, "MRN-4471")
    follow(desk, "Erase the work-up")
    shows(desk, "in the dataset “Confirmed coronary cases")
    check(desk)
    desk.get_by_label("I understand").check()
    press(desk, "Erase the work-up")
    shows(desk, "Its events in the audit trail")
    check(desk)
    assert query(site, "SELECT * FROM predictor_workup") == []
    desk.goto("/admin/datasets/")
    shows(desk, "has 1 case whose work-up")
    check(desk)
