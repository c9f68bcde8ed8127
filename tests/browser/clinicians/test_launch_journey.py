"""From registering a record system, by way of its chart, to a saved RiskAssessment."""

import pytest
from playwright.sync_api import expect
from werkzeug import Response

from tests import record_system
from tests.browser.clinic import STABLE, enter, press, shows, sign_in
from tests.site import PASSWORD


@pytest.fixture
def ehr():
    with record_system.running() as server:
        yield server


def test_from_the_chart_to_the_record(site, ehr, new_page, check, illustrate):
    site.command("add_user", "chief", "--role", "admin", "--team", "Chest pain clinic", input=f"{PASSWORD}\n")
    charts = ehr.url.replace("127.0.0.1", "localhost")  # to a browser, another site
    admin = sign_in(new_page(base_url=site.url), "chief")
    admin.goto("/admin/record-systems/add/")
    typed = {"Name": "St Mary's", "FHIR base": ehr.base, "Client ID": record_system.CLIENT_ID}
    enter(admin, typed | {"Client secret": record_system.SECRET, "Origin that may frame": charts})
    admin.get_by_label("Team").select_option(label="Chest pain clinic")
    check(admin)
    press(admin, "Save and test")
    shows(admin, "St Mary's answers, with its keys.")
    check(admin)

    page = new_page()
    page.goto(ehr.launch("p1", site.url))
    shows(page, "From the record: 6.2 mmol/L")
    check(page)
    illustrate(page, "launch")
    enter(page, STABLE | {"Chest pain": "Typical"})
    press(page, "Assess")
    ehr.faults["POST /fhir/RiskAssessment"] = lambda *_: record_system.outcome(422, "business-rule")
    press(page, "Save to the record")
    shows(page, "Not saved. St Mary's refused (status 422, business-rule).")
    check(page)
    ehr.faults.clear()
    page.get_by_role("button", name="Save to the record").dblclick()
    shows(page, "Saved to St Mary's")
    assert [each["subject"]["reference"] for each in ehr.written.values()] == ["Patient/p1"]

    frame = f'<link rel=icon href=data:,><iframe src="{ehr.launch("p2", site.url)}" width=1200 height=800>'
    ehr.faults["GET /chart"] = lambda *_: Response(frame, mimetype="text/html")
    colleague = new_page()
    colleague.goto(f"{charts}/chart")
    inside = colleague.frame_locator("iframe")
    inside.get_by_role("radio", name="Stable Chest pain").check()
    for name in ("Assess", "Save to the record"):
        inside.get_by_role("button", name=name, exact=True).click()
    expect(inside.locator("main")).to_contain_text("Saved to St Mary's")
    assert ehr.written["2"]["subject"]["reference"] == "Patient/p2"
    for private in (*ehr.tokens, "Okafor"):
        assert private not in site.log
