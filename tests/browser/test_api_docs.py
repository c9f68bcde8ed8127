from tests.browser.clinic import follow, shows, sign_in
from tests.site import PASSWORD


def test_a_request_can_be_tried_with_nothing_from_another_host(site, new_page, check):
    site.add_user("integrator", "clinician", PASSWORD)
    page, addresses = new_page(base_url=site.url), []
    page.on("request", lambda request: addresses.append(request.url))
    follow(sign_in(page, "integrator"), "API")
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
    shows(page, "Coronary artery disease is likely")
    assert all(address.startswith((site.url, "data:")) for address in addresses)
