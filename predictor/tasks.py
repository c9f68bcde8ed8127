"""What a Celery worker does when it is woken."""

import logging

from django.db import connection

from predictor import jobs
from predictor.jobs.celery_app import TASK, app

logger = logging.getLogger(__name__)


@app.task(name=TASK)
def run_due_steps() -> None:
    try:
        jobs.run_due()
    except Exception:  # Celery's own report would quote the error's message
        logger.exception("The worker could not take or finish a step; the sweeper will offer it again")
    finally:
        connection.close()  # the next task may come after the database has restarted
