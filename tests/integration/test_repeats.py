"""A repeat makes nothing new. A POST that is not listed here as making nothing must take a key."""

import re
from concurrent.futures import ThreadPoolExecutor

from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator

from predictor.models import Prediction
from tests import made_up
from tests.drills import count
from tests.integration.pages.reading import ANGINA, Page, client_of
from tests.integration.test_every_address import STAND_INS, routes
from tests.site import PASSWORD

# By the last part of the address. These only read, or set a state that setting again leaves as it is.
ENDPOINTS_THAT_MAKE_NOTHING = {
    "activate",
    "batch",
    "cancel",
    "close",
    "confirm",
    "findings",
    "merge",
    "retire",
    "search",
    "take-down",
    "void",
}
PAGES_THAT_MAKE_NOTHING = {
    *("sign_in", "sign_out", "session", "password", "full_name", "batch"),
    *("history", "outcome", "correct_reference", "change_team", "void", "reinstate"),
    *("remove_outcome", "plan", "close", "reopen"),
    *("admin:dataset", "admin:discard", "admin:withdraw", "admin:cancel", "admin:version", "admin:retire"),
    *("admin:set_active", "admin:reset_password", "admin:revoke_token", "admin:erase"),
    *("admin:change_role", "admin:lift_lockout", "admin:unlink", "admin:change_team", "admin:remove_member"),
    *("admin:team", "admin:test_result", "admin:change_name"),
    *("sign_on:link", "sign_on:provider", "sign_on:test", "sign_on:turn_off", "sign_on:unmap_group"),
    *("record_systems:test", "record_systems:remove", "cds_hooks:service", "cds_hooks:feedback"),
}
AT_ONCE = 6


def test_every_endpoint_that_creates_something_takes_an_idempotency_key():
    without = {
        path.rstrip("/").rpartition("/")[2]
        for path, methods in SchemaGenerator().get_schema(public=True)["paths"].items()
        if "post" in methods
        and "Idempotency-Key" not in [each["name"] for each in methods["post"].get("parameters", [])]
    }
    assert without - ENDPOINTS_THAT_MAKE_NOTHING == set()


def posts_to_itself(page, address):
    form = {}
    for tag, attributes in page.tags:
        form = attributes if tag == "form" else form
        if attributes.get("name") == "csrfmiddlewaretoken" and form.get("action", address) == address:
            return True
    return False


def test_every_page_that_creates_something_takes_a_hidden_key(admin):
    client, without, keys = client_of(admin), set(), {}
    for route in routes():
        address = "/" + re.sub(r"<(\w+):\w+>", lambda match: STAND_INS[match[1]], route)
        if route.startswith("api/") or "POST" not in client.patch(address).get("Allow", "POST"):
            continue
        match = resolve(address)
        if not getattr(match.func, "idempotent", False):
            without.add(match.view_name)
        elif posts_to_itself(page := Page(client.get(address)), address):
            keys[address] = page.values.get("idempotency_key")
    without.discard("set_up")  # it takes its key once it has checked the link, and has a test of its own
    assert without <= PAGES_THAT_MAKE_NOTHING, " ".join(without - PAGES_THAT_MAKE_NOTHING)
    assert keys["/"]
    assert [address for address, key in keys.items() if not key] == []


def test_a_form_sent_twice_makes_one_patient_and_a_changed_or_fresh_one_makes_another(clinician):
    client = client_of(clinician)
    form = Page(client.get("/")).values | ANGINA
    assert client.post("/", form | {"findings.max_heart_rate": "fast"}).status_code == 200
    first, again = (client.post("/", form).url for _ in range(2))
    assert (again, Prediction.objects.count()) == (first, 1)
    client.post("/", form | {"findings.max_heart_rate": "129"})
    client.post("/", Page(client.get("/")).values | ANGINA)
    assert Prediction.objects.count() == 3


def at_once(send):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(send, range(AT_ONCE)))


def test_simultaneous_repeats_all_get_the_one_thing_that_is_made(site):
    api, file = site.client("clinician"), {"file": ("ward.csv", made_up.as_csv(made_up.hospital(30)))}
    patient = {"findings": {"chest_pain": "typical_angina"}}
    for path, table, body in (
        ("predictions/", "workup", {"json": patient}),
        ("batches/", "batch", {"files": file}),
    ):
        before = count(site, table)
        replies = at_once(
            lambda _, path=path, body=body: api.post(path, headers={"Idempotency-Key": "k"}, **body)
        )
        assert len({(reply.status_code, reply.json()["id"]) for reply in replies}) == 1
        assert count(site, table) == before + 1
    other = {"file": ("ward.csv", made_up.as_csv(made_up.hospital(31)))}
    assert api.post("batches/", headers={"Idempotency-Key": "k"}, files=other).status_code == 409


def test_a_double_click_makes_one_patient(site):
    browser = site.browser()
    browser.post(
        "/sign-in/",
        data=Page(browser.get("/sign-in/")).values | {"username": "clinician", "password": PASSWORD},
    )
    form, before = Page(browser.get("/")).values | ANGINA, count(site, "workup")
    assert len({reply.headers["Location"] for reply in at_once(lambda _: browser.post("/", data=form))}) == 1
    assert count(site, "workup") == before + 1


def test_simultaneous_amendments_make_one_line_and_lose_nothing(site):
    api = site.client("clinician")
    first = api.post("predictions/", json={"findings": {"chest_pain": "typical_angina"}}).json()
    added = {
        "age": 60,
        "sex": "male",
        "vessels": 1,
        "thallium": "normal",
        "st_depression": 1,
        "smoking": True,
    }
    bodies = [{"findings": {name: value}} for name, value in added.items()]
    made = [
        each.json()
        for each in at_once(lambda at: api.post(f"predictions/{first['id']}/amend/", json=bodies[at]))
    ]
    assert len({each["previous"] for each in made}) == AT_ONCE
    latest = api.get(f"predictions/{first['id']}/").json()["superseded_by"]
    assert api.get(f"predictions/{latest}/").json()["findings"] == first["findings"] | added
