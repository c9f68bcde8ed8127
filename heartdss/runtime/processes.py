"""Child processes that come back when they die, and that never outlive their parent."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import django
from django.utils.module_loading import import_string

from heartdss.logs import log_uncaught_errors

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1
STOP_SECONDS = 3


def load_in_child(path: str) -> Any:
    """What a new child does first. Its parent's death closes a pipe, so even kill -9 is noticed."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    # Ctrl-C reaches the whole group, and would print a traceback from a child that is still importing.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    django.setup()
    log_uncaught_errors()
    return import_string(path)


@contextmanager
def kept_running(path: str) -> Iterator[None]:
    """Runs the function at `path` in a process of its own, for as long as the block lasts."""
    stopping = threading.Event()

    def keep() -> None:
        while not stopping.is_set():
            child = multiprocessing.get_context("spawn").Process(target=_call, args=[path])
            child.start()
            while child.is_alive() and not stopping.is_set():
                child.join(0.1)
            child.terminate()
            child.join(STOP_SECONDS)
            child.kill()
            child.join()
            if not stopping.wait(RESTART_SECONDS):
                logger.warning("%s ended with status %s, and is being restarted", path, child.exitcode)

    keeper = threading.Thread(target=keep)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _call(path: str) -> None:
    try:
        load_in_child(path)()
    except Exception:  # multiprocessing's own report would quote the error's message
        logger.exception("%s crashed", path)
        raise SystemExit(1) from None
