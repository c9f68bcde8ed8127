"""The product's settings, with a data folder of their own, so that no test touches a real site."""

import atexit
import os
import shutil
import tempfile

os.environ["HEARTDSS_DATA_DIR"] = tempfile.mkdtemp(prefix="heartdss-test-")
os.environ["HEARTDSS_SECRET_KEY"] = "for tests only"
atexit.register(shutil.rmtree, os.environ["HEARTDSS_DATA_DIR"], ignore_errors=True)

from heartdss.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow by design
