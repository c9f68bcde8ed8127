import pytest

from predictor.models import Team
from predictor.services.accounts import accounts
from tests.integration.api.conftest import Api
from tests.integration.pages.reading import client_of
from tests.site import PASSWORD


@pytest.fixture
def colleague(prepared):
    return accounts.add_user(user=None, username="colleague", role="clinician", password=PASSWORD)


@pytest.fixture
def team(clinician, colleague):
    team = Team.objects.create(name="Cardiology")
    for user in (clinician, colleague):
        user.teams.add(team)
    return team


@pytest.fixture
def api(clinician):
    return Api(clinician)


@pytest.fixture
def colleague_api(colleague):
    return Api(colleague)


@pytest.fixture
def admin_api(admin):
    return Api(admin)


@pytest.fixture
def signed_in(clinician):
    return client_of(clinician)
