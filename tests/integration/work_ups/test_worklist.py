import unicodedata
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st

from predictor.clinical.references import search_key
from predictor.services.work_ups import assessment_lists
from tests import work_ups
from tests.integration.pages.reading import Page, assess, client_of
from tests.integration.work_ups.steps import FINDINGS, amend, confirm, listed


def copy(assessment, count=1, reference="", **changes):
    work_ups.copy([assessment] * count, reference=lambda _: reference, **changes)


def references(response):
    return [row.reference for row in response.context["page"]]


@pytest.fixture
def first(signed_in):
    return assess(signed_in)[0]


def test_an_empty_worklist_offers_the_form(signed_in):
    assert "No patients yet" in Page(signed_in.get("/assessments/")).text


def test_a_clinician_sees_their_own_and_an_admin_sees_all(signed_in, first, admin):
    copy(first, user_id=admin.pk, reference="theirs")
    assert references(signed_in.get("/assessments/")) == [""]
    assert sorted(references(client_of(admin).get("/assessments/"))) == ["", "theirs"]


@pytest.mark.parametrize(
    ("search", "found"),
    [
        ({"since": "2020-03-02", "until": "2020-03-02"}, ["March"]),
        ({"until": "2020-03-01"}, ["January"]),
        ({"diagnosis": "unlikely"}, ["January"]),
        ({"reference": "arc"}, ["March"]),
        ({"reference": "%"}, []),
    ],
)
def test_filters_narrow_the_list(signed_in, first, search, found):
    copy(first, reference="January", created_at=datetime(2020, 1, 5, tzinfo=UTC), diagnosis="unlikely")
    copy(first, reference="March", created_at=datetime(2020, 3, 2, 23, 59, tzinfo=UTC))
    assert references(signed_in.post("/assessments/", search, follow=True)) == found


def test_a_search_pages_on_without_its_reference_in_any_address(signed_in, first):
    copy(first, 30, reference="MRN-4471")
    address = signed_in.post("/assessments/", {"reference": "MRN-4471"}).url
    signed_in.post("/assessments/", {"reference": "in another tab"})
    links = [attributes["href"] for tag, attributes in Page(signed_in.get(address)).tags if tag == "a"]
    (onward,) = (link for link in links if "page=2" in link)
    assert references(signed_in.get(f"/assessments/{onward}")) == ["MRN-4471"] * 5
    assert not [link for link in [address, *links] if "MRN" in link]


@pytest.mark.parametrize("query", ["since=soon", "since=2021-01-02&until=2021-01-01", "diagnosis=%00"])
def test_a_wrong_filter_is_explained(signed_in, first, query):
    assert "There is a problem" in Page(signed_in.get(f"/assessments/?{query}")).text


def test_the_queries_do_not_grow_with_the_rows(signed_in, first, api):
    def queries():
        with CaptureQueriesContext(connection) as made:
            for address in ("/assessments/", f"/assessments/{first.pk}/"):
                assert signed_in.get(address).status_code == 200
        return sum("predictor_audit" not in query["sql"] for query in made)  # a repeat is not audited

    amend(api, {"id": first.pk}, vessels=1)
    few = queries()
    copy(first, 100)
    for rate in range(100, 105):
        amend(api, {"id": first.pk}, max_heart_rate=rate)
    assert queries() == few


def test_storing_a_patient_takes_no_more_work_on_a_fuller_site(api, first):
    def steps():
        """Queries, and on SQLite each step of its own machine, so this needs no clock."""
        taken, count_with = [], getattr(connection.connection, "set_progress_handler", lambda *_: None)
        count_with(lambda: taken.append(1), 1)
        with CaptureQueriesContext(connection) as queries:
            amend(api, api.assess(FINDINGS), vessels=1)
        count_with(None, 1)
        return len(taken) + len(queries)

    few = max(steps() for _ in range(5))  # the audit trail looks back over a user's last few events
    copy(first, 500)
    assert steps() < few + 100


def test_a_patient_has_one_row_which_rises_with_their_latest_result(api, signed_in):
    first = api.assess(FINDINGS, reference="A")
    api.assess(FINDINGS, reference="B")
    latest = amend(api, first, vessels=3)
    assert listed(signed_in) == ["A", "B"]
    links = [attributes.get("href") for _, attributes in Page(signed_in.get("/assessments/")).tags]
    assert f"/assessments/{latest['id']}/" in links
    assert f"/assessments/{first['id']}/" not in links


def test_mine_the_teams_and_those_awaiting_an_outcome(request, api, colleague_api, signed_in):
    api.assess(FINDINGS, reference="private")
    request.getfixturevalue("team")
    confirm(api, api.assess(FINDINGS, reference="shared"), "absent")
    colleague_api.assess(FINDINGS, reference="theirs")
    for search, query, found in [
        ({"whose": "mine"}, "whose=mine", ["shared", "private"]),
        ({"whose": "team"}, "whose=team", ["theirs", "shared"]),
        ({"awaiting_outcome": "on"}, "awaiting_outcome=true", ["theirs", "private"]),
    ]:
        assert listed(signed_in, **search) == found
        assert [row["reference"] for row in api.call("get", f"predictions/?{query}")["results"]] == found


@pytest.mark.parametrize("others", [1, 9])
def test_a_long_rest_list_counts_and_pages_as_a_short_one_does(api, admin, first, monkeypatch, others):
    copy(first, others, user_id=admin.pk)
    made = [api.assess(FINDINGS) for _ in range(4)]
    for each in made[:3]:
        amend(api, each, vessels=3)
    api.call("post", f"predictions/{made[0]['id']}/void/", {"reason": "Entered twice"})
    confirm(api, made[1])
    queries = [
        "",
        "page=2",
        "awaiting_outcome=true",
        "diagnosis=likely",
        "until=2020-01-01",
        "since=2020-01-01",
    ]

    def lists():
        return [api.call("get", f"predictions/?page_size=4&{query}") for query in queries]

    by_their_ids = lists()
    assert [each["count"] for each in by_their_ids[:3]] == [6, 6, 4]
    monkeypatch.setattr(assessment_lists, "FEW_WORK_UPS", 1)
    assert lists() == by_their_ids


def test_search_ignores_case_accents_and_spacing(api, signed_in):
    searches = {
        "Müller": ["MÜLLER", "muller", "Mu\u0308l ler"],
        "485 777 3456": ["4857773456", "777\u00a03456", "\uff14\uff18\uff15"],
        "Søren Straße": ["SORENSTRASSE"],
        "Οδυσσέας": ["ΟΔΥΣΣΕΑΣ"],
        "A_1": ["a_1", "_"],
    }
    for reference in searches:
        api.assess(FINDINGS, reference=reference)
    for reference, typings in searches.items():
        for typed in typings:
            assert listed(signed_in, reference=typed) == [reference], typed
            (row,) = api.call("post", "predictions/search/", {"reference": typed})["results"]
            assert row["reference"] == reference


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(max_codepoint=0x4FF, categories=["Lu", "Ll", "Nd", "Zs"])))
def test_however_a_reference_is_typed_it_has_one_search_key(reference):
    retyped = [
        reference.upper(),
        reference.lower(),
        " ".join(reference),
        unicodedata.normalize("NFD", reference),
    ]
    assert {search_key(each) for each in retyped} == {search_key(reference)}
