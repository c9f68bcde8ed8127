"""A site with no worker, whose sessions last twelve seconds."""

from playwright.sync_api import expect

from tests import made_up
from tests.browser.clinic import follow, press, shows, sign_in


def test_a_user_who_only_watches_progress_is_warned_can_stay_and_is_then_signed_out(
    new_site, new_page, check
):
    site = new_site(start=False, HEARTDSS_IDLE_MINUTES=0.2).prepared(staffed=True).start("web")
    page = sign_in(new_page(base_url=site.url), "clinician")
    with page.expect_response(lambda response: response.request.method == "POST") as kept:
        page.get_by_label("Patient reference").fill("Typing is activity")
    assert kept.value.url.endswith("/session/")
    follow(page, "Batch")
    patients = made_up.as_csv(made_up.hospital(5000))
    page.get_by_label("File").set_input_files(
        {"name": "ward.csv", "mimeType": "text/csv", "buffer": patients}
    )
    press(page, "Score the patients")
    shows(page, "Waiting for a worker")
    batch = page.url

    warning = page.get_by_role("alertdialog", name="You are about to be signed out")
    expect(warning.get_by_role("button", name="Stay signed in")).to_be_focused()
    page.keyboard.press("Enter")
    expect(warning).to_be_hidden()
    assert page.url == batch

    expect(warning).to_be_visible()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    shows(page, "You were signed out")
    page.goto(batch)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    # The warning and the wait are checked last, with the clock stopped, since axe may outlast a session.
    sign_in(page, "clinician")
    page.route("**/session.js", lambda route: route.fulfill(body="", content_type="text/javascript"))
    page.route("**/htmx*", lambda route: route.fulfill(body="", content_type="text/javascript"))
    page.goto(batch)
    check(page)
    page.evaluate("document.getElementById('idle').showModal()")
    check(page)
