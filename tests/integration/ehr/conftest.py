from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from django.core.cache import cache

from predictor.ehr import rate_limits
from predictor.models import RecordSystem
from predictor.services.accounts import teams
from tests import record_system
from tests.integration.pages.reading import Page, client_of


@pytest.fixture
def admin_client(admin):
    return client_of(admin)


@pytest.fixture
def new_ehr(admin, admin_client):
    """Starts a record system, and registers it on the admin's page. Its row is `system`."""
    with ExitStack() as stack:

        def start(name="St Mary's", kind=record_system.RecordServer, **more):
            server = stack.enter_context(record_system.running(kind))
            server.form = server.registration(teams.find_or_add(user=admin, name="Clinic").pk, name, **more)
            page = Page(admin_client.post("/admin/record-systems/add/", server.form, follow=True))
            assert "answers, with its keys" in page.text, page.text
            server.system = RecordSystem.objects.get(name=name)
            cache.clear()  # so that a test can change what the system publishes
            return server

        yield start


@pytest.fixture
def ehr(new_ehr):
    return new_ehr()


@pytest.fixture
def one_minute(monkeypatch):
    """Stops the clock of the rate limits, so that no count starts afresh during a test."""
    monkeypatch.setattr(rate_limits, "time", SimpleNamespace(time=lambda: 0))
