"""The sweeper process. It stands outside the workers, so that it outlives any of them."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

from django.db import Error, connection

from predictor.jobs.sweeping import sweep
from predictor.operations.housekeeping import tidy

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 1
SWEEPS_PER_TIDYING = 60


def run(pulse: Path | None = None) -> None:
    """Never returns."""
    sweeps, failing = 0, set[Callable[[], None]]()
    while True:
        sweeps += 1
        for chore in (tidy, sweep) if sweeps % SWEEPS_PER_TIDYING == 1 else (sweep,):
            try:
                chore()
                failing.discard(chore)
                if pulse:
                    pulse.touch()
            except Exception as error:
                if chore not in failing:
                    logger.exception("The sweeper could not %s, and will keep trying", chore.__name__)
                failing.add(chore)
                if isinstance(error, Error):
                    connection.close()
        time.sleep(SWEEP_SECONDS)
