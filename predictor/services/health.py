"""Whether the site can answer, and whether any worker is alive."""

import tempfile

from django.conf import settings
from django.db import Error
from django.db.models import QuerySet
from django.utils import timezone

from predictor.models import Job, Step, Worker
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.models.job import Status
from predictor.services.errors import Invalid, Unavailable

OK = "ok"
PRESENCE = settings.STALE_AFTER / 6  # how often a worker says that it is alive
ABSENT_AFTER = 3 * PRESENCE
ROOM_NEEDED = 2**16  # bytes: about what storing an assessment writes


def report() -> dict[str, str | int]:
    """Anyone may read it. Workers are counted but not judged, since a diagnosis needs none."""
    from predictor.services import serving  # it loads the kernel, which the sweeper has no use for

    checks = {"database": OK, "disk": OK, "model": OK}
    workers = 0
    try:
        with tempfile.TemporaryFile(dir=settings.DATA_DIR) as probe:
            probe.write(bytes(ROOM_NEEDED))
    except OSError:
        checks["disk"] = "full or unwritable"
    try:
        workers = live_workers().count()
        serving.live(DEFAULT_MODEL)
    except Error:
        checks |= {"database": "unavailable", "model": "unknown"}
    except Invalid:
        checks["model"] = "no live version"
    except Unavailable:
        checks["model"] = "cannot be opened"
    return {"status": OK if set(checks.values()) == {OK} else "unavailable", **checks, "workers": workers}


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gte=timezone.now() - ABSENT_AFTER).order_by("name")


def waiting_for_worker(job: Job) -> bool:
    """True if no worker is alive, or if idle ones leave the job lying, as when Redis cannot wake them."""
    if job.finished:
        return False
    recently = timezone.now() - ABSENT_AFTER
    beating = Step.objects.filter(heartbeat_at__gte=recently)
    if beating.filter(job=job, status=Status.RUNNING).exists():
        return False
    return not live_workers().exists() or (job.created_at < recently and not beating.exists())


def worker_seen(name: str) -> None:
    Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})


def worker_left(name: str) -> None:
    Worker.objects.filter(name=name).delete()
