"""The sweeper requeues lost steps and does the chores, in a process that outlives any worker."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from django.db import Error, connection

from predictor.jobs.sweeping import sweep
from predictor.operations.housekeeping import CHORES

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
SWEEPS_BETWEEN_CHORES = 60


def run(pulse: Path | None = None) -> None:
    """Sweeps for lost steps each second, and does the chores each minute. One that fails stops no other."""
    sweeps, failing = 0, set[Callable[[], None]]()
    while True:
        sweeps += 1
        for chore in (*CHORES, sweep) if sweeps % SWEEPS_BETWEEN_CHORES == 1 else (sweep,):
            try:
                chore()
                failing.discard(chore)
                if pulse and chore is sweep:
                    pulse.touch()
            except Exception as error:
                if chore not in failing:
                    name = f"{chore.__module__}.{chore.__name__}"
                    logger.exception("The sweeper could not run %s, and will keep trying", name)
                failing.add(chore)
                if isinstance(error, Error):
                    connection.close()
        time.sleep(SWEEP_SECONDS)
