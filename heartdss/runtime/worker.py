"""A worker process: Celery, taking one step at a time, and a thread that says it is alive."""

import os
import signal
import socket
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from celery import signals
from celery.exceptions import SecurityWarning
from django.db import Error, connection
from kombu.transport import sqlalchemy as embedded_broker

from predictor import jobs
from predictor.jobs.broker import app, wake_workers
from predictor.jobs.queue import WORK
from predictor.jobs.workers import PRESENCE

POLLING_SECONDS = 0.2
NICENESS = 5  # a clinician's request goes before a training run


def work(pulse: Path | None = None) -> None:
    """Never returns. A step that is cut short by a stop is repeated, like one cut short by a crash."""
    for path in WORK.values():
        import_module(path.rpartition(".")[0])
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    embedded_broker.Transport.polling_interval = POLLING_SECONDS  # as an option it would reach SQLAlchemy
    # As root, it would advise an option that this command lacks, against pickles that it never accepts.
    warnings.simplefilter("ignore", SecurityWarning)
    name = f"{socket.gethostname()}:{os.getpid()}"
    stopping = threading.Event()

    @signals.setup_logging.connect(weak=False)
    def keep_the_logging_settings(**_: object) -> None:
        """Celery leaves logging alone if this signal has a receiver."""

    # Celery's own handlers would wait for the end of the run.
    worker = app.Worker(
        pool="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.install_platform_tweaks = lambda _: None
    for stop in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(stop) != signal.SIG_IGN:  # under `serve`, Ctrl-C is the parent's to act on
            signal.signal(stop, lambda *_: stopping.set())
    threading.Thread(target=_be_present, args=[name, pulse, stopping], daemon=True).start()
    wake_workers(1)
    worker.start()
    raise SystemExit(1)


def _be_present(name: str, pulse: Path | None, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            jobs.worker_seen(name)
            if pulse:
                pulse.touch()
        except (Error, OSError):
            connection.close()
        stopping.wait(PRESENCE.total_seconds())
    with suppress(Error):
        jobs.worker_left(name)
    os._exit(0)
