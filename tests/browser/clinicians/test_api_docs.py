from playwright.sync_api import expect

from tests.browser.clinic import shows, sign_in


def test_a_request_can_be_tried_with_nothing_from_another_host(site, new_page, check):
    page, addresses = new_page(base_url=site.url), []
    page.on("request", lambda request: addresses.append(request.url))
    sign_in(page, "clinician").goto("/api/docs/")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(site.token("clinician"))
    page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    check(page)
    operation = page.locator("#operations-predictions-predictions_create")
    operation.locator(".opblock-summary-control").click()
    shows(page, "typical_angina")
    check(page)
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    shows(page, "Obstructive coronary artery disease is likely")
    expect(operation).to_contain_text('"status": "example"')
    for name, example in ("amend_create", '"thallium": "normal"'), ("outcome_update", '"cad_rads": "4a"'):
        operation = page.locator(f"#operations-predictions-predictions_{name}")
        operation.locator(".opblock-summary-control").click()
        body = operation.locator(".opblock-section-request-body")
        expect(body).to_contain_text(example)
        expect(body).not_to_contain_text("chest_pain")
    assert all(address.startswith((site.url, "data:")) for address in addresses)
