"""A new site, from the link that it prints to a first result."""

from tests.browser.clinic import follow, press, shows
from tests.site import PASSWORD


def test_the_set_up_link_leads_to_a_result(new_site, page, check):
    site = new_site()
    page.goto(site.url)
    shows(page, "no admin yet")
    check(page)

    page.goto(site.set_up_link)
    check(page)
    page.get_by_label("Username").fill("admin")
    for label in ("New password", "New password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)
    page.get_by_role("radio", name="chest-pain clinic").check()
    page.get_by_role("button", name="Create the admin").dblclick()
    shows(page, "HeartDSS is ready")
    check(page)

    follow(page, "Worklist")
    shows(page, "No patients yet")
    check(page)
    follow(page, "Assess a patient")
    follow(page, "Exertional angina")
    check(page)
    press(page, "See the result")
    shows(page, "chest-pain clinic")
    check(page)
    shown = page.locator("main").inner_text()
    page.reload()
    assert page.locator("main").inner_text() == shown

    assert page.goto(site.set_up_link).status == 404
    shows(page, "This set-up link has been used")
