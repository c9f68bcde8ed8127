"""The Celery application. Its one message says only that there may be work; the database says which."""

import logging
import queue
import sqlite3
import threading
from contextlib import closing, suppress
from functools import cache

from celery import Celery
from django.conf import settings

logger = logging.getLogger(__name__)

QUEUE = "heartdss"
TASK = "predictor.run_due_steps"

# Celery's Django fix-up would import every view into a worker, to run the system checks.
app = Celery("heartdss", fixups=[], include=["predictor.tasks"])
app.conf.update(
    task_default_queue=QUEUE,
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
)


def _open_queue_file() -> sqlite3.Connection:
    return sqlite3.connect(settings.QUEUE_FILE, check_same_thread=False)


if settings.REDIS_URL:
    app.conf.broker_url = settings.REDIS_URL
    app.conf.broker_transport_options = {"socket_timeout": 1, "socket_connect_timeout": 1}
else:
    # The file is opened by `creator`, because a folder's name may hold characters that a URL may not.
    app.conf.broker_url = "sqla+sqlite:///queue"
    app.conf.broker_transport_options = {"creator": _open_queue_file}


def wake_workers(count: int) -> None:
    """Returns at once, whatever the broker does. If the wake-ups are lost, the sweeper sends more."""
    with suppress(queue.Full):
        _wanted().put_nowait(count)


def erase_delivered_messages() -> None:
    """The embedded broker only marks them. Until the first message, it has no table."""
    if not settings.REDIS_URL:
        with closing(_open_queue_file()) as file, suppress(sqlite3.OperationalError), file:
            file.execute("DELETE FROM kombu_message WHERE NOT visible")


@cache
def _wanted() -> queue.Queue[int]:
    counts: queue.Queue[int] = queue.Queue(maxsize=4)
    threading.Thread(target=_publish, args=[counts], daemon=True).start()
    return counts


def _publish(counts: queue.Queue[int]) -> None:
    failing = False
    while True:
        count = counts.get()
        try:
            with app.connection_for_write() as broker:
                broker.ensure_connection(max_retries=0)
                # Topping up keeps the queue short, however long the workers are busy or away.
                waiting = broker.default_channel.queue_declare(QUEUE).message_count
                for _ in range(count - waiting):
                    app.send_task(TASK, connection=broker, ignore_result=True)
            failing = False
        except Exception as error:
            if not failing:
                logger.warning("The broker cannot be reached, so jobs wait until it is back: %s", error)
            failing = True
