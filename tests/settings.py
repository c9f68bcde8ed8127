"""The product's settings, with a data folder of their own, so that no test touches a real site."""

import atexit
import os
import shutil
import tempfile

FOR_THE_TESTS = ("HEARTDSS_TEST_", "HEARTDSS_SCREENSHOTS", "HEARTDSS_THREADS")

for name in list(os.environ):
    if name.startswith(("HEARTDSS_", "DATABASE_URL", "REDIS_URL")) and not name.startswith(FOR_THE_TESTS):
        del os.environ[name]
if os.environ.get("HEARTDSS_TEST_SERVERS") == "1":
    os.environ["DATABASE_URL"] = "postgres://heartdss@127.0.0.1:1/postgres"  # conftest.py sets the port
os.environ["HEARTDSS_DATA_DIR"] = tempfile.mkdtemp(prefix="heartdss-test-")
os.environ["HEARTDSS_SECRET_KEY"] = "for tests only"
atexit.register(shutil.rmtree, os.environ["HEARTDSS_DATA_DIR"], ignore_errors=True)

from tests.quick_passwords import *  # noqa: E402, F403

WHITENOISE_AUTOREFRESH = True  # or each new test client would list every static file
