"""The health check gives the report that /healthz serves."""

import tempfile

from django.conf import settings
from django.db import Error

from predictor import jobs
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.services.errors import Conflict, Invalid, Unavailable
from predictor.services.versions import serving

OK = "ok"
ROOM_NEEDED = 2**16  # bytes: about what storing an assessment writes


def report() -> dict[str, str | int]:
    """Checks the database, the disk and the live model. Workers are only counted: a diagnosis needs none."""
    checks = {"database": OK, "disk": OK, "model": OK}
    workers = 0
    try:
        with tempfile.TemporaryFile(dir=settings.DATA_DIR) as probe:
            probe.write(bytes(ROOM_NEEDED))
    except OSError:
        checks["disk"] = "full or unwritable"
    try:
        workers = jobs.live_workers().count()
        serving.live(DEFAULT_MODEL)
    except Error:
        checks |= {"database": "unavailable", "model": "unknown"}
    except (Invalid, Conflict):
        checks["model"] = "no live version"
    except Unavailable:
        checks["model"] = "cannot be opened"
    return {"status": OK if set(checks.values()) == {OK} else "unavailable", **checks, "workers": workers}
