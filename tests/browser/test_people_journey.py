"""An admin makes a team and sets up single sign-on, and a clinician comes in through a real provider."""

import pytest

from tests import identity_provider
from tests.browser.clinic import STABLE, enter, follow, press, shows, sign_in

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:authlib")  # raised by the mock provider


def test_a_clinician_signs_on_and_the_admin_sees_who_saw_their_patient(site, new_page, check):
    desk = sign_in(new_page(base_url=site.url), "admin")
    desk.goto("/admin/teams/")
    enter(desk, {"Name": "Chest-pain clinic"})
    check(desk)
    press(desk, "Add the team")

    with identity_provider.running() as provider:
        provider.knows("7", preferred_username="z.adler", groups=["cardiology"])
        follow(desk, "Sign-on")
        follow(desk, "Set it up")
        enter(
            desk,
            {"Name": "Hospital ID", "Issuer": provider.url, "Client ID": "heartdss", "Client secret": "x"},
        )
        desk.get_by_label("Passwords").select_option(label="Off for everyone but admin")
        check(desk)
        press(desk, "Save and test")
        shows(desk, "The provider answers")
        enter(desk, {"Group": "cardiology"})
        desk.get_by_label("Role").select_option(label="Clinician")
        desk.get_by_label("Team").select_option(label="Chest-pain clinic")
        press(desk, "Add the group")
        check(desk)

        ward = new_page(base_url=site.url)
        # The provider's page links to a stylesheet and an icon that are not here.
        ward.route(
            lambda url: not url.startswith((site.url, f"{provider.url}/oauth2/")),
            lambda route: route.fulfill(body=""),
        )
        ward.goto("/")
        check(ward)
        follow(ward, "Sign in with Hospital ID")
        ward.locator("input[name=sub]").fill("7")
        press(ward, "Authorize")
    enter(ward, STABLE | {"Chest pain": "Typical", "Patient reference": "MRN-1042"})
    press(ward, "Assess")

    desk.goto(ward.url)
    follow(desk, "Who saw this patient")
    check(desk)
    desk.get_by_role("table", name="Events").get_by_role("link", name="z.adler").first.click()
    shows(desk, provider.url)
    check(desk)
    follow(desk, "Chest-pain clinic")
    shows(desk, "z.adler")
    check(desk)
