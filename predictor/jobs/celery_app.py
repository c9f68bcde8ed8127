"""The Celery application has one message, which says only that there may be work in the database."""

from celery import Celery
from django.conf import settings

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

if settings.REDIS_URL:
    app.conf.broker_url = settings.REDIS_URL
    app.conf.broker_transport_options = {"socket_timeout": 1, "socket_connect_timeout": 1}
else:  # each worker has a queue of its own, which it fills when it sees a step that is due
    app.conf.broker_url = "memory://localhost"
    app.conf.broker_transport_options = {"polling_interval": 0.05}


def top_up(count: int) -> None:
    """Leaves `count` messages waiting, so the queue stays short however long the workers are busy or away."""
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0)
        waiting = broker.default_channel.queue_declare(QUEUE).message_count
        for _ in range(count - waiting):
            app.send_task(TASK, connection=broker, ignore_result=True)
