"""A worker process runs one step at a time through Celery, while a watchdog's threads monitor it."""

import faulthandler
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from celery import signals
from django.conf import settings
from django.db import Error, connection

from predictor import jobs
from predictor.jobs import queue
from predictor.jobs.broker import wake_workers
from predictor.jobs.celery_app import app, top_up
from predictor.jobs.workers import REPORT_INTERVAL

NICENESS = 5  # a clinician's request goes before a training run
GRACE_SECONDS = 2  # for a step that is no longer wanted to notice, and stop by itself
STUCK_AFTER = 3 * settings.STALE_AFTER
RESTART_AFTER_SECONDS = 60  # of idleness after work
LOOK_SECONDS = 0.2  # between looks for a step that is due, where there is no Redis


def work(pulse: Path | None = None, *, supervised: bool = True) -> None:
    """Runs steps until it is stopped. A step that a stop cuts short is repeated, as after a crash."""
    os.nice(max(NICENESS - os.nice(0), 0))
    Watchdog(pulse, supervised).start()
    wake_workers(1)
    # Celery's embeddable worker, which leaves signals and logging to the program that runs it.
    app.WorkController(
        pool_cls="solo", concurrency=1, without_gossip=True, without_mingle=True, without_heartbeat=True
    ).start()
    raise SystemExit(1)


class Watchdog:
    """The watchdog reports that the worker is alive, and restarts it if a step hangs or it has gone idle.

    Python can neither interrupt compiled code nor unload the libraries that training imports.
    """

    def __init__(self, pulse: Path | None, supervised: bool) -> None:
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._pulse = pulse
        self._supervised = supervised
        self._stopping = threading.Event()
        self._busy = threading.Lock()
        self._last_beat: float | None = None

    def start(self) -> None:
        for stop in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(stop) != signal.SIG_IGN:  # under `serve`, Ctrl-C is the parent's to act on
                signal.signal(stop, lambda *_: self._stopping.set())
        signals.task_prerun.connect(self._on_task_start, weak=False)
        signals.task_postrun.connect(self._on_task_end, weak=False)
        queue.step_beats.connect(self._on_beat, weak=False)
        queue.step_unwanted.connect(self._on_unwanted, weak=False)
        threading.Thread(target=self._report_alive, daemon=True).start()
        if not settings.REDIS_URL:
            threading.Thread(target=self._look_for_work, daemon=True).start()

    def _on_task_start(self, **_: object) -> None:
        self._busy.acquire()

    def _on_task_end(self, **_: object) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._busy.release()

    def _on_beat(self, **_: object) -> None:
        """Resets a timer that ends the process, even if a step holds the GIL and so stops every thread."""
        self._last_beat = time.monotonic()
        faulthandler.dump_traceback_later(STUCK_AFTER.total_seconds(), exit=True)

    def _on_unwanted(self, ended: threading.Event, **_: object) -> None:
        """Restarts the worker if a cancelled or overdue step does not stop by itself."""
        if not ended.wait(GRACE_SECONDS):
            sys.stderr.write("A cancelled or overdue step did not stop, so its worker starts afresh.\n")
            faulthandler.dump_traceback()
            self._restart()

    def _report_alive(self) -> None:
        while not self._stopping.is_set():
            with suppress(Error, OSError):
                jobs.worker_seen(self._name)
                if self._pulse:
                    self._pulse.touch()
            connection.close()
            long_idle = self._last_beat and time.monotonic() - self._last_beat > RESTART_AFTER_SECONDS
            if long_idle and self._busy.acquire(blocking=False):
                self._restart()  # which gives back the memory that the work took
            self._stopping.wait(REPORT_INTERVAL.total_seconds())
        self._exit_process()

    def _look_for_work(self) -> None:
        """Polls the database for due steps, in place of the wake-ups that Redis would bring."""
        while True:
            try:
                if not self._busy.locked() and jobs.due_steps().exists():
                    top_up(1)
            except Error:
                connection.close()
            time.sleep(LOOK_SECONDS)

    def _restart(self) -> None:
        if self._supervised:
            self._exit_process()
        os.execv(sys.executable, sys.orig_argv)

    def _exit_process(self) -> None:
        with suppress(Error):
            jobs.worker_left(self._name)
        os._exit(0)
