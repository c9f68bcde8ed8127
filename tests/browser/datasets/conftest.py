import pytest

from tests.site import running_site

site = pytest.fixture(running_site, scope="package")
