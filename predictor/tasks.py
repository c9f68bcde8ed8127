"""The one Celery task runs whatever steps are due."""

import logging
import time

from django.db import connection

from predictor import jobs
from predictor.jobs.celery_app import TASK, app

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 1  # after a failure, so that a full disk does not flood the log


@app.task(name=TASK)
def run_due_steps() -> None:
    try:
        jobs.run_due()
    except Exception:  # Celery's own report would quote the error's message
        logger.exception("The worker could not take or finish a step; it will be offered again")
        time.sleep(PAUSE_SECONDS)
    finally:
        connection.close()  # the next task may come after the database has restarted
