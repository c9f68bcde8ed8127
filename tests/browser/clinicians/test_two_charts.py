"""Two charts that open HeartDSS at the same moment, in a browser that is not yet signed in."""

import threading

from playwright.sync_api import expect

from tests import record_system
from tests.browser.clinic import STABLE, enter, press, shows

REGISTER = """
from predictor.models import Team
from predictor.services import encryption
Team.objects.create(name="Two tabs").record_systems.create(
    name="St Olaf's", fhir_base={base!r}, client_id={client_id!r}, sealed_secret=encryption.seal({secret!r})
)
"""


def test_both_launches_end_in_a_result_for_their_own_patient(site, new_page, check):
    with record_system.running() as ehr:
        client = {"client_id": record_system.CLIENT_ID, "secret": record_system.SECRET}
        site.command("shell", "--no-imports", "-c", REGISTER.format(base=ehr.base, **client))
        ehr.resources.append(record_system.condition("p1", "") | {"code": {"text": "Stent in 2019"}})
        both_are_here = threading.Barrier(2, timeout=8)

        def together(request, usual):
            both_are_here.wait()
            return usual(request)

        ehr.faults["POST /token"] = together
        first = new_page()
        tabs = {"Okafor": first, "Brandt": first.context.new_page()}
        for tab, patient_id in zip(tabs.values(), ("p1", "p2"), strict=True):
            tab.evaluate("address => { location = address }", ehr.launch(patient_id, site.url))
        # Each tab starts a session. The one whose cookie was replaced notices that, and loads itself again.
        for tab in tabs.values():
            tab.wait_for_url("**/smart/patients/*/")
        current = first.request.get(f"{site.url}/session/").json()["session"]
        for tab in tabs.values():
            expect(tab.locator("#idle")).to_have_attribute("data-session", current, timeout=20_000)
        shows(first, "Stent in 2019")
        check(first)
        for name, tab in tabs.items():
            enter(tab, STABLE)
            press(tab, "Assess")
            expect(tab.get_by_label("The patient's record")).to_contain_text(name)
