from datetime import UTC, datetime
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from predictor.models import Prediction
from tests.integration.pages.reading import Page, assess, client_of


def copy(prediction, count=1, **changes):
    fields = Prediction.objects.values().get(pk=prediction.pk)
    keys = [uuid4() for _ in range(count)]
    Prediction.objects.bulk_create(Prediction(**fields | {"id": key, "chain": key} | changes) for key in keys)


def references(response):
    return [row.reference for row in response.context["page"]]


@pytest.fixture
def first(signed_in):
    return assess(signed_in)[0]


def test_an_empty_history_offers_the_form(signed_in):
    assert "No assessments yet" in Page(signed_in.get("/assessments/")).text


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


def test_the_queries_do_not_grow_with_the_rows(signed_in, first):
    def queries():
        with CaptureQueriesContext(connection) as made:
            for address in ("/assessments/", f"/assessments/{first.pk}/"):
                assert signed_in.get(address).status_code == 200
        return len(made)

    few = queries()
    copy(first, 100)
    copy(first, 10, chain=first.chain, previous_id=first.pk)
    assert queries() == few
