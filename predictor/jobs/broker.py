"""Workers are woken through Redis. Celery is imported only on first use, as most commands wake none."""

import logging
import queue
import threading
from contextlib import suppress
from functools import cache

from django.conf import settings

logger = logging.getLogger(__name__)


def wake_workers(count: int) -> None:
    """Wakes up to `count` workers, without waiting for Redis. The sweeper repeats any lost wake-up."""
    if not settings.REDIS_URL:  # workers then watch the database
        return
    with suppress(queue.Full):
        _wanted().put_nowait(count)


@cache
def _wanted() -> queue.Queue[int]:
    """Returns the queue of wake-ups to send, and starts the thread that sends them."""
    counts: queue.Queue[int] = queue.Queue(maxsize=4)
    threading.Thread(target=_publish, args=[counts], daemon=True).start()
    return counts


def _publish(counts: queue.Queue[int]) -> None:
    from predictor.jobs import celery_app

    failing = False
    while True:
        count = counts.get()
        try:
            celery_app.top_up(count)
            failing = False
        except Exception as error:
            if not failing:
                logger.warning("The broker cannot be reached, so jobs wait until it is back: %s", error)
            failing = True
