"""Starts child processes that are restarted when they die, and never outlive their parent."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from typing import Any

import django
from django.utils.module_loading import import_string

from heartdss.logs import log_uncaught_errors

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1  # the least time from one start to the next
STOP_SECONDS = 3
# A fork shares the launcher's libraries. Only on Linux is it safe after importing them.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
FOLLOW_SECONDS = 0.25


def load_in_child(path: str) -> Any:
    """Sets up a new child process, and returns the object at the dotted `path`."""

    def follow_parent() -> None:
        """Exits when the parent dies. It polls, as later forks hold open the pipe that `join` watches."""
        if parent := multiprocessing.parent_process():
            while os.getppid() == parent.pid and parent.is_alive():
                time.sleep(FOLLOW_SECONDS)
            os._exit(1)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a fork inherits the launcher's handlers
    # Ctrl-C reaches the whole group, and would print a traceback from a child that is still importing.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    django.setup()
    log_uncaught_errors()
    return import_string(path)


def run_to_end(path: str, *arguments: object) -> int | None:
    """Runs the function at `path` to its end in a process of its own, and returns the exit status."""
    child = _start(path, *arguments)
    try:
        child.join()
    finally:
        _stop(child)
    return child.exitcode


@contextmanager
def alongside(path: str) -> Iterator[None]:
    """Runs the function at `path` once, in a process of its own, which is stopped when the block ends."""
    child = _start(path)
    try:
        yield
    finally:
        _stop(child)


@contextmanager
def kept_running(path: str) -> Iterator[None]:
    """Runs the function at `path` in a process of its own, for as long as the block lasts."""
    stopping = threading.Event()

    def keep(child: BaseProcess) -> None:
        while True:
            started = time.monotonic()
            while child.is_alive() and not stopping.is_set():
                child.join(0.1)
            _stop(child)
            if stopping.wait(started + RESTART_SECONDS - time.monotonic()):
                return
            if child.exitcode:
                logger.warning("%s ended with status %s, and is being restarted", path, child.exitcode)
            try:
                child = _start(path)
            except OSError:
                logger.exception("%s could not be started", path)

    keeper = threading.Thread(target=keep, args=[_start(path)])
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _start(path: str, *arguments: object) -> BaseProcess:
    child = multiprocessing.get_context(START_METHOD).Process(target=_call, args=[path, *arguments])  # type: ignore[attr-defined]
    child.start()
    return child


def _stop(child: BaseProcess) -> None:
    child.terminate()
    child.join(STOP_SECONDS)
    child.kill()
    child.join()


def _call(path: str, *arguments: object) -> None:
    try:
        load_in_child(path)(*arguments)
    except Exception:  # multiprocessing's own report would quote the error's message
        logger.exception("%s crashed", path)
        raise SystemExit(1) from None
