"""The clinic's own audit."""

import csv
import io
from datetime import UTC, datetime

import pytest
from django.utils import timezone

from predictor.models import WorkUp
from tests.integration.pages.reading import Page, client_of
from tests.integration.work_ups.steps import FINDINGS, close, confirm, ct


def seen_on(api, day, **more):
    made = api.assess(FINDINGS, **more)
    WorkUp.objects.filter(pk=made["id"]).update(created_at=datetime.fromisoformat(day).replace(tzinfo=UTC))
    return made


@pytest.fixture
def clinic(request, api):
    seen_on(api, "2020-01-31T23:59")
    request.getfixturevalue("team")
    ct(api, seen_on(api, "2020-01-01"), "0", performed_on="2020-01-11")
    ct(api, seen_on(api, "2020-01-02"), "n", performed_on="2020-02-21")
    both = seen_on(api, "2020-01-03")
    ct(api, both, "4a", performed_on="2020-01-15")
    confirm(api, both, "absent", confirmed_by="invasive", performed_on="2020-03-01")
    close(api, seen_on(api, "2020-03-01"))
    seen_on(api, "2020-01-01", reference="Example: one")
    api.call("post", f"predictions/{seen_on(api, '2020-01-01')['id']}/void/", {"reason": "Twice"})


def test_the_figures_by_month_and_team(clinic, admin_api):
    audit = admin_api.call("get", "clinic-audit/")
    march, january, _ = audit["months"]
    assert [(each["month"], each["team"], each["patients"]) for each in audit["months"]] == [
        ("2020-03", "Cardiology", 1),
        ("2020-01", "Cardiology", 3),
        ("2020-01", None, 1),
    ]
    assert (january["with_angiogram"], january["median_days_to_angiogram"]) == (3, 12)
    assert (january["ct"], january["ct_yield"], january["invasive"], january["invasive_yield"]) == (
        2,
        0.5,
        1,
        0,
    )
    assert march["median_days_to_closing"] == (timezone.now() - datetime(2020, 3, 1, tzinfo=UTC)).days
    assert (march["ct_yield"], march["median_days_to_angiogram"]) == (None, None)
    assert (audit["total"]["patients"], [each["patients"] for each in audit["teams"]]) == (5, [4, 1])


@pytest.mark.parametrize(
    ("period", "patients"),
    [
        ("since=2020-01-02&until=2020-01-31", 3),
        ("since=2021-01-01", 0),
        ("since=0001-01-01&until=9999-12-31", 5),
    ],
)
def test_a_period_includes_both_its_days(clinic, admin_api, period, patients):
    assert admin_api.call("get", f"clinic-audit/?{period}")["total"]["patients"] == patients


def test_the_page_and_the_file_hold_the_same_figures(clinic, admin, admin_api):
    client = client_of(admin)
    assert "50% of 2" in Page(client.get("/admin/clinic-audit/")).text
    rows = csv.DictReader(io.StringIO(client.get("/admin/clinic-audit/figures.csv").content.decode()))
    months = admin_api.call("get", "clinic-audit/")["months"]
    assert list(rows) == [
        {name: "" if cell is None else str(cell) for name, cell in row.items()} for row in months
    ]
    backwards = "clinic-audit/?since=2021-01-01&until=2020-01-01"
    assert "There is a problem" in Page(client.get(f"/admin/{backwards}")).text
    assert list(admin_api.refused("get", backwards)) == ["until"]
