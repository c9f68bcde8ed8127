"""The audit trail records who saw whom in a list once a day, and depends on no clock to find it."""

from datetime import timedelta

from django.utils import timezone

from predictor.models import AuditEvent, WorkUp
from predictor.services.work_ups import disclosures
from tests.drills import PATIENT
from tests.integration.api.conftest import Api
from tests.integration.work_ups.steps import audited


def set_clock(monkeypatch, moment):
    monkeypatch.setattr(timezone, "now", lambda: moment)
    monkeypatch.setattr(AuditEvent._meta.get_field("at"), "get_default", timezone.now)


def test_polling_a_list_records_each_work_up_once_a_day_for_each_user(admin, clinician, monkeypatch):
    set_clock(monkeypatch, timezone.now())
    api, expected = Api(clinician), []
    for _ in range(2):
        expected.append(("clinician", api.assess(PATIENT["findings"])["id"]))
        for _ in range(3):
            api.call("get", "predictions/")
    assert sorted(audited("listed")) == sorted(expected)
    both = f"{expected[1][1]} {expected[0][1]}"
    Api(admin).call("get", "predictions/")
    set_clock(monkeypatch, timezone.now() + timedelta(days=1))
    api.call("get", "predictions/")
    assert audited("listed")[:2] == [("clinician", both), ("admin", both)]


def test_a_view_after_the_clock_is_set_back_is_recorded_and_found(admin, clinician, monkeypatch):
    api = Api(clinician)
    made = api.assess(PATIENT["findings"])["id"]
    set_clock(monkeypatch, timezone.now() - timedelta(hours=1))
    for reader in (api, Api(admin)):
        reader.call("get", f"predictions/{made}/")
    events = AuditEvent.objects.filter(disclosures.about(WorkUp.objects.get()))
    assert {viewer.actor: viewer.opened for viewer in disclosures.viewers(events)} == {
        "clinician": 2,
        "admin": 1,
    }
