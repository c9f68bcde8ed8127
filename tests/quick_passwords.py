"""The product's settings, but for its password hasher, which is slow by design.

Sites that are not staffed, as in the tests of a first visit and of an install, keep the real one.
"""

from heartdss.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
