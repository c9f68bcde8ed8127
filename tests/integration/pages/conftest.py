import pytest

from tests.integration.pages.reading import client_of


@pytest.fixture
def signed_in(clinician):
    return client_of(clinician)
