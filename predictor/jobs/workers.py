"""Each worker reports regularly, so that the site knows which are alive."""

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from predictor.models import Job, Step, Worker
from predictor.models.job import JobStatus

REPORT_INTERVAL = settings.STALE_AFTER / 6  # how often a worker says that it is alive
ABSENT_AFTER = 3 * REPORT_INTERVAL


def live_workers() -> QuerySet[Worker]:
    now = timezone.now()
    return Worker.objects.filter(seen_at__range=(now - ABSENT_AFTER, now + ABSENT_AFTER)).order_by("name")


def forget_absent() -> None:
    Worker.objects.exclude(pk__in=live_workers()).delete()


def waiting_for_worker(job: Job) -> bool:
    """Returns whether no worker is alive, or idle ones leave the job waiting, as when Redis is down."""
    if job.finished:
        return False
    recently = timezone.now() - ABSENT_AFTER
    beating = Step.objects.filter(heartbeat_at__gte=recently)
    if beating.filter(job=job, status=JobStatus.RUNNING).exists():
        return False
    return not live_workers().exists() or (job.created_at < recently and not beating.exists())


def worker_seen(name: str) -> None:
    Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})


def worker_left(name: str) -> None:
    Worker.objects.filter(name=name).delete()
