"""What a Celery worker does when it is woken."""

import faulthandler
import logging

from django.conf import settings
from django.db import close_old_connections

from predictor import jobs
from predictor.jobs.broker import TASK, app

logger = logging.getLogger(__name__)

STUCK_AFTER = 3 * settings.STALE_AFTER


@app.task(name=TASK)
def run_due_steps() -> None:
    close_old_connections()
    try:
        jobs.run_due(on_beat=_put_off_exit)
    except Exception:  # Celery's own report would quote the error's message
        logger.exception("The worker could not take or finish a step; the sweeper will offer it again")
    finally:
        faulthandler.cancel_dump_traceback_later()


def _put_off_exit() -> None:
    """Nothing can interrupt a step that hangs, so its worker logs where it is and exits, to be restarted.

    Beats stop once a step is cancelled or overdue, or if it holds the interpreter, which this timer ignores.
    """
    faulthandler.dump_traceback_later(STUCK_AFTER.total_seconds(), exit=True)
