"""One browser, shared by two clinicians."""

from playwright.sync_api import expect

from tests import drills
from tests.browser.clinic import STABLE, enter, follow, press, shows, sign_in
from tests.site import PASSWORD

PATIENT = STABLE | {"Chest pain": "Typical", "ST depression": "1.8", "Patient reference": "MRN-1042"}


def sign_in_here(page, name):
    enter(page, {"Username": name, "Password": PASSWORD})
    press(page, "Sign in")


def click(page, name):
    page.get_by_role("button", name=name).click()


def holds_the_patient(page):
    """The draft is offered on a blank form, and fills it only when it is restored."""
    is_blank(page)
    expect(page.get_by_role("alert").filter(has_text="MRN-1042")).to_be_in_viewport()
    click(page, "Restore")
    expect(page.get_by_label("Patient reference")).to_have_value("MRN-1042")
    expect(page.locator("[value=typical_angina]")).to_be_checked()


def is_blank(page):
    page.wait_for_selector("[name=draft_id]", state="attached")
    expect(page.get_by_label("Patient reference")).to_have_value("")


def test_tabs_clear_at_once_and_what_was_typed_waits_for_its_own_user(site, new_page, check):
    for name in ("first", "second"):
        site.add_user(name, "clinician", PASSWORD)
    page = sign_in(new_page(base_url=site.url), "first")
    is_blank(page)
    enter(page, PATIENT)
    page.wait_for_function("() => sessionStorage.length")
    page.reload()
    holds_the_patient(page)
    follow(page, "Model facts")
    page.go_back()
    holds_the_patient(page)
    check(page)

    other_tab = page.context.new_page()
    other_tab.goto("/assessments/")
    press(other_tab, "Sign out")
    # Far sooner than a page's own next question to the server, which is a minute away.
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible(timeout=20_000)

    sign_in_here(other_tab, "second")
    sign_in_here(page, "second")
    is_blank(page)
    kept = page.evaluate("JSON.stringify(sessionStorage)")
    assert "draft" in kept
    assert "MRN-1042" not in kept
    press(page, "Sign out")
    sign_in_here(page, "first")
    holds_the_patient(page)

    page.context.clear_cookies(name="sessionid")
    press(page, "Assess")
    shows(page, "Nothing was saved")
    sign_in_here(page, "first")
    holds_the_patient(page)

    page.route("**/*", lambda route: route.abort(), times=1)
    page.get_by_role("button", name="Assess", exact=True).click()
    expect(page.locator("main#main")).to_have_count(0)
    page.goto("/")
    holds_the_patient(page)

    press(page, "Assess")
    shows(page, "MRN-1042")
    amend = f"{page.url}amend/"
    follow(page, "Assess")
    is_blank(page)

    # A draft must not undo what was amended meanwhile.
    page.goto(amend)
    page.wait_for_selector("[name=draft_id]", state="attached")
    enter(page, {"ST depression": "2.5", "Maximum heart rate": "120"})
    other_tab.goto(amend)
    enter(other_tab, {"ST depression": "3"})
    press(other_tab, "Assess again")
    page.reload()
    click(page, "Restore")
    shows(page, "the newer answer is shown: ST depression")
    expect(page.get_by_label("ST depression")).to_have_value("3")
    expect(page.get_by_label("Maximum heart rate")).to_have_value("120")
    page.reload()
    click(page, "Discard")
    page.reload()
    offers_no_draft(page)


def offers_no_draft(page):
    page.wait_for_selector("[name=draft_id]", state="attached")
    expect(page.get_by_role("button", name="Restore")).to_have_count(0)


def test_an_abandoned_or_cancelled_answer_is_never_stored(site, new_page, check):
    site.add_user("third", "clinician", PASSWORD)
    page = sign_in(new_page(base_url=site.url), "third")
    is_blank(page)
    enter(page, {"Age": "71", "Patient reference": "LEFT-1"})
    page.wait_for_function("() => sessionStorage.length")
    follow(page, "Worklist")
    follow(page, "Assess")
    shows(page, "for LEFT-1, which were not saved: Age")
    check(page)

    enter(page, PATIENT)
    click(page, "Restore")  # it sets the second patient's answers aside
    expect(page.locator("[value=typical_angina]")).not_to_be_checked()
    shows(page, "for MRN-1042, which")
    click(page, "Restore")
    press(page, "Assess")
    follow(page, "Change or add findings")
    offers_no_draft(page)
    expect(page.get_by_label("Age", exact=False).first).to_have_value("")

    enter(page, {"Age": "40"})
    follow(page, "Cancel")
    follow(page, "Change or add findings")
    offers_no_draft(page)
    follow(page, "Assess")
    shows(page, "for LEFT-1, which")


def test_the_draft_of_an_erased_work_up_goes_and_no_other(site, new_page):
    site.add_user("fourth", "admin", PASSWORD)
    page, api = sign_in(new_page(base_url=site.url), "fourth"), site.client("admin")
    keys = [api.post("predictions/", json=drills.PATIENT).json()["id"] for _ in range(3)]
    for count, key in enumerate(keys, 1):
        page.goto(f"/assessments/{key}/amend/")
        offers_no_draft(page)
        enter(page, {"Age": "40"})
        page.wait_for_function("count => sessionStorage.length === count", arg=count)
    kept, left, still_open = keys

    api.delete(f"predictions/{still_open}/").raise_for_status()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    shows(page, "There is no such assessment")
    api.delete(f"predictions/{left}/").raise_for_status()
    page.goto("/assessments/")
    page.wait_for_function("() => sessionStorage.length === 1")
    page.goto(f"/assessments/{kept}/amend/")
    shows(page, "which were not saved: Age")
