"""An admin's work, in a real browser, on a real site with its worker."""

import re

import httpx
from playwright.sync_api import expect

from tests import made_up
from tests.browser.admin import charts_are_drawn, follow, page, sign_in
from tests.browser.clinic import press, shows
from tests.site import PASSWORD

__all__ = ["page", "sign_in"]  # fixtures


def test_retraining_is_watched_cancelled_repeated_made_live_and_rolled_back(page, check, illustrate):
    page.goto("/admin/runs/")
    shows(page, "No runs yet")
    check(page)
    page.goto("/admin/models/")
    check(page)
    follow(page, "coronary")
    follow(page, "Retrain")
    expect(page.get_by_label("statlog")).to_be_checked()
    page.get_by_text("Require or exclude findings").click()
    # Published ratios stand in for an excluded test, so it is clearly worse only without the history too.
    for label in ("Perfusion scan", "Calcified vessels", "Chest pain", "Maximum heart rate", "Age", "Sex"):
        page.get_by_label(f"Never use {label}").check()
    # The longest search there is, so that it can be watched.
    page.get_by_label("Fitness").select_option("knn")
    for name, value in {"Particles": "1000", "Generations": "1000", "Validation folds": "20"}.items():
        page.get_by_label(name).fill(value)
    check(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Start training").dblclick()
    expect(page.get_by_role("heading", name="Training run 1")).to_be_visible()
    shows(page, "Validating")
    charts_are_drawn(page, 1)
    illustrate(page, "admin-training")
    check(page)
    press(page, "Cancel this run")
    shows(page, "This run was cancelled")
    check(page)

    follow(page, "Change it and try again")
    expect(page.get_by_label("Never use Perfusion scan")).to_be_checked()
    page.get_by_label("Fitness").select_option("cfs")
    for name in ("Particles", "Generations", "Validation folds"):
        page.get_by_label(name).clear()
    press(page, "Start training")
    expect(page.get_by_role("heading", name="Training run 2")).to_be_visible()
    shows(page, "Version 2 is trained")
    charts_are_drawn(page, 1)
    check(page)
    page.goto("/admin/")
    shows(page, "1 worker running")
    check(page)
    illustrate(page, "admin-overview")

    follow(page, "Decide")
    shows(page, "It is worse than the live version")
    illustrate(page, "admin-comparison")
    press(page, "Make version 2 live")
    expect(page.get_by_role("alert")).to_contain_text("Give a reason")
    check(page)
    page.get_by_label("Reason").fill("We have no fluoroscopy or thallium scan")
    press(page, "Make version 2 live")
    shows(page, "Version 2 is live.")
    press(page, "Roll back to version 1")
    shows(page, "Version 1 is live.")
    history = page.locator("section", has_text="What was live when")
    expect(history.get_by_role("rowheader")).to_have_text(["Version 1", "Version 2", "Version 1"])
    expect(history).to_contain_text("We have no fluoroscopy")
    check(page)
    page.goto("/admin/runs/")
    check(page)


def test_confirmed_outcomes_are_monitored_and_become_a_dataset(page, site, check):
    page.goto("/admin/models/coronary/versions/1/monitoring/")
    check(page)
    api = site.client("clinician")
    for patient in made_up.hospital(60, seed=7).to_dict("records"):
        outcome = patient.pop("outcome")
        findings = {name: {"yes": True, "no": False}.get(value, value) for name, value in patient.items()}
        made = api.post("predictions/", json={"findings": findings}).raise_for_status().json()
        api.put(f"predictions/{made['id']}/outcome/", json={"outcome": outcome}).raise_for_status()
    page.reload()
    shows(page, "confirmed the outcome of 60 patients")
    charts_are_drawn(page, 4)
    check(page)
    page.get_by_role("button", name="Make a dataset of the confirmed cases").dblclick()
    shows(page, "60 patients, 13 findings")
    page.goto("/admin/datasets/")
    expect(page.get_by_role("link", name="Confirmed coronary cases")).to_have_count(1)


def test_a_user_is_added_given_a_token_and_shut_out_and_the_trail_shows_it(page, site, sign_in, check):
    page.goto("/admin/users/")
    follow(page, "Add a user")
    page.get_by_label("Username").fill("locum")
    page.get_by_role("radio", name="Clinician").check()
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    check(page)
    press(page, "Add the user")
    follow(page, "Issue a token")
    page.get_by_label("What it is for").fill("Ward tablet")
    check(page)
    press(page, "Issue the token")
    check(page)
    bearer = {"Authorization": f"Bearer {page.locator('#token').inner_text()}"}
    api = site.browser(headers=bearer)
    assert api.get("/api/v1/models/").status_code == httpx.codes.OK
    follow(page, "Done")
    check(page)
    press(page, "Revoke Ward tablet")
    assert api.get("/api/v1/models/").status_code == httpx.codes.UNAUTHORIZED

    follow(page, "Reset the password")
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill("another long passphrase")
    check(page)
    press(page, "Set the password")
    locum = sign_in("locum", "another long passphrase")
    shows(locum, "Assess a patient")
    press(page, "Deactivate")
    locum.reload()
    expect(locum).to_have_url(re.compile("/sign-in/"))
    follow(page, "Users")
    check(page)

    page.goto("/admin/audit/")
    page.get_by_label("Subject contains").fill("locum")
    press(page, "Filter")
    check(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as CSV").click()
    actions = [line.split(",")[2] for line in download.value.path().read_text().splitlines()[1:]]
    assert actions == ["user_deactivated", "password_set", "token_revoked", "token_issued", "user_added"]
