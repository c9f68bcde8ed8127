"""Fixtures for tests in this process (`prepared`, `admin`, `clinician`) and on a real site (`site`)."""

import gc
import logging
import os
from functools import lru_cache

import pytest
from django.conf import settings
from django.template.base import VariableDoesNotExist

from heartdss import cli
from predictor.learning.stored import StoredModel
from tests import servers
from tests.site import PASSWORD, Site, running_site, shared_folder

# Most tests open the bundled model, which takes longer than the rest of a short one.
OPEN_MODEL = lru_cache(4)(StoredModel.from_bytes)


def pytest_configure():
    """As the `heartdss` command does, for the same reasons."""
    for library in ("OMP", "OPENBLAS"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    gc.set_threshold(cli.YOUNG_OBJECTS)
    shared_folder()


def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # at any time, about one test is only waiting


def pytest_collection_finish():
    gc.freeze()  # what has been imported stays, so no collection need search it


def _forbid_skip(report):
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """Tests that share a site run in one process: those of a file, or of a package under tests/browser.

    Those with real processes take longest, so they go first, and no core is left waiting at the end.
    """
    groups, slow_groups = {}, set()
    for item in items:
        folder = item.path.parent
        groups[item] = folder.name if folder.parent.name == "browser" else f"{folder.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(groups[item]))
        if {"site", "new_site", "browser", "wheel"} & set(item.fixturenames):
            item.add_marker(pytest.mark.site)
            slow_groups.add(groups[item])
    yield
    items.sort(key=lambda item: groups[item] not in slow_groups)


@pytest.fixture(autouse=True)
def array_api(request, monkeypatch):
    """One of scikit-learn's estimator checks skips itself without this."""
    if "check_array_api" in request.node.name:
        monkeypatch.setenv("SCIPY_ARRAY_API", "1")


@pytest.fixture(autouse=True)
def templates_name_what_exists():
    """Fails a test whose template asks one of our objects for an attribute that it lacks.

    Django takes such an attribute to be empty, so renaming one could silently drop a warning from a page.
    """
    missing = set()

    def note(record):
        error = record.exc_info[1]
        if isinstance(error, VariableDoesNotExist):
            name, owner = error.params
            if owner.__class__.__module__.startswith("predictor."):
                missing.add(f"{owner.__class__.__name__}.{name}")
        return False  # the record is not logged

    logger = logging.getLogger("django.template")
    logger.setLevel(logging.DEBUG)
    logger.addFilter(note)
    yield
    logger.removeFilter(note)
    assert not missing


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    if servers.EVERYWHERE:
        settings.DATABASES["default"]["PORT"] = servers.shared_postgres().port


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Every test that uses the database starts from a new site's, whatever ran before it."""
    from predictor.operations import installation

    with django_db_blocker.unblock():
        installation.prepare()


@pytest.fixture
def prepared(db, monkeypatch):
    """The bundled model is live. There is no worker: call `jobs.run_due()` to do its work."""
    from django.core.cache import cache

    from predictor.jobs import queue
    from predictor.services.lifecycle import training
    from predictor.services.versions import serving

    # A heartbeat comes from another connection, which cannot see into the test's transaction.
    monkeypatch.setattr(queue, "HEARTBEAT_SECONDS", 3600)
    monkeypatch.setattr(StoredModel, "from_bytes", OPEN_MODEL)
    yield
    # The next test's rows may get the same ids.
    serving.forget()
    training.cached_cases.cache_clear()
    cache.clear()


def _user(role):
    from predictor.services.accounts import accounts

    return accounts.add_user(user=None, username=role, role=role, password=PASSWORD)


@pytest.fixture
def admin(prepared):
    return _user("admin")


@pytest.fixture
def clinician(prepared):
    return _user("clinician")


site = pytest.fixture(running_site, scope="module")


@pytest.fixture
def new_site(tmp_path_factory):
    """`new_site(HEARTDSS_IDLE_MINUTES=1)` gives a running site, and `start=False` an empty one."""
    made = []

    def make(start=True, **env):
        made.append(Site(tmp_path_factory.mktemp("site"), env))
        return made[-1].prepared().start() if start else made[-1]

    yield make
    for site in made:
        site.close()
