import pytest

from tests.integration.admin_pages.admin_browser import Browser
from tests.integration.api.conftest import admin_api, api  # noqa: F401


@pytest.fixture
def desk(admin):
    return Browser(admin)


@pytest.fixture
def ward(clinician):
    return Browser(clinician)
