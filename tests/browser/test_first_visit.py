"""A new site, from the link that it prints to a first result."""

from tests.browser.clinic import enter, follow, press, shows
from tests.site import PASSWORD

WITH_CALCIUM = {
    "Presentation": "Stable",
    "Age (years)": "62",
    "Sex": "Male",
    "Chest pain": "Atypical",
    "Breathless on exertion": "No",
    **dict.fromkeys(("Smoking", "Hypertension"), "Yes"),
    **dict.fromkeys(("Family history", "Dyslipidaemia", "Diabetes"), "No"),
    "Resting ECG": "ST-T",
    "CT calcium score": "450",
    "Patient reference": "MRN-1042",
}


def test_the_set_up_link_leads_to_a_result(new_site, page, check, illustrate):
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

    follow(page, "New patient")
    enter(page, WITH_CALCIUM)
    press(page, "Assess")
    shows(page, "How it adds up")
    illustrate(page, "result", full_page=True, clip={"x": 0, "y": 0, "width": 1280, "height": 1100})

    assert page.goto(site.set_up_link).status == 404
    shows(page, "This set-up link has been used")
