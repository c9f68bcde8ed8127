import pytest

from predictor.models import Dataset
from tests.integration.admin_pages.admin_browser import Browser


@pytest.fixture
def desk(admin):
    """A browser in which the admin is signed in."""
    return Browser(admin)


@pytest.fixture
def bundled(prepared):
    return Dataset.objects.get()
