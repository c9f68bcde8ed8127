"""Runs a reader from the `child` package in a separate process, with limits on its memory and time."""

import contextlib
import json
import math
import os
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import predictor
from predictor.tables.formats.layout import Record
from predictor.tables.problems import Refusal

# Exit statuses that the file did not cause: SIGHUP, SIGINT, SIGKILL, SIGTERM, and a failure to start.
_STOPPED_FROM_OUTSIDE = (-1, -2, -9, -15, 1)
# Starting a child takes longer than reading a small file, and a review reads its file after every answer.
# So a child that has read a small file waits a while for another.
_SMALL_FILE_BYTES = 1 << 18
_IDLE_SECONDS = 30
_idle_children: dict[str, list[subprocess.Popen]] = defaultdict(list)  # by reader


class LimitExceeded(Refusal):
    """Is raised when a file needs more than the child process's limits allow, or makes it crash."""


class Limits(NamedTuple):
    megabytes: int
    seconds: int  # of processor time
    cells: float

    def check_cells(self, count: int) -> None:
        if count > self.cells:
            raise LimitExceeded.because(f"The file has more than {self.cells:,} cells.")


WORKER_LIMITS = Limits(3_072, 300, math.inf)
REQUEST_LIMITS = Limits(256, 2, 100_000)  # for a file that is read while the user waits


@contextlib.contextmanager
def run(reader: str, data: bytes, *arguments: str, limits: Limits, failure: str) -> Iterator[Iterator[Any]]:
    """Gives an iterator over what `child.<reader>.read(data, *arguments)` yields.

    The iterator raises Refusal if the file is at fault, with the reader's own reason or else with `failure`.
    It raises ChildProcessError if the child was killed, so that the job is tried again.
    """
    child, finished = _idle_or_new_child(reader), False

    def replies() -> Iterator[Any]:
        nonlocal finished
        assert child.stdin
        assert child.stdout
        request = json.dumps([len(data), limits.megabytes, limits.seconds, arguments])
        with contextlib.suppress(BrokenPipeError):  # the exit status will say why
            child.stdin.writelines([request.encode(), b"\n", data])
            child.stdin.flush()
        while (line := child.stdout.readline()).endswith(b"\n"):
            kind, value = json.loads(line)
            if finished := kind == "done":
                return
            if kind != "content":
                raise (LimitExceeded if kind == "too large" else Refusal).because(value or failure)
            yield value
        if child.wait() in _STOPPED_FROM_OUTSIDE:
            raise ChildProcessError(
                f"The process that reads the file was stopped (status {child.returncode}). Try again."
            )
        raise LimitExceeded.because(failure)

    try:
        yield replies()
    finally:
        if finished and len(data) <= _SMALL_FILE_BYTES:
            _idle_children[reader].append(child)
            timer = threading.Timer(_IDLE_SECONDS, _stop_if_idle, [reader, child])
            timer.daemon = True
            timer.start()
        else:
            _stop(child)


def records(
    batches: Iterable[list[list[str]]], total: int, on_progress: Callable[[float], None]
) -> Iterator[Record]:
    """Numbers the rows in a reader's batches from 1, and reports the share of `total` that has been read."""
    done = 0
    for rows in batches:
        yield from enumerate(rows, done + 1)
        done += len(rows)
        on_progress(min(done / total, 1))


def _idle_or_new_child(reader: str) -> subprocess.Popen:
    with contextlib.suppress(IndexError):
        child = _idle_children[reader].pop()
        if child.poll() is None:
            return child
        _stop(child)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(predictor.__file__).parent.parent), *filter(None, sys.path)]),
        "OPENBLAS_NUM_THREADS": "1",  # each thread's buffer would count against the memory limit
        "OPENPYXL_LXML": "False",  # openpyxl needs lxml only to write
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.child", reader],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,  # a library's error may quote a patient's data
        env=environment,
    )


def _stop_if_idle(reader: str, child: subprocess.Popen) -> None:
    with contextlib.suppress(ValueError):  # it is reading another file, or has been stopped already
        _idle_children[reader].remove(child)
        _stop(child)


def _stop(child: subprocess.Popen) -> None:
    with contextlib.suppress(BrokenPipeError), child:  # leaving this closes its pipes and waits for it
        child.kill()
