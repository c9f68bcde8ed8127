"""The parent's side of the child process."""

import contextlib
import marshal
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import predictor
from predictor.tables.formats.binary import UNREADABLE
from predictor.tables.problems import Refusal


class Allowance(NamedTuple):
    megabytes: int
    seconds: int  # of processor time


FULL = Allowance(3_072, 300)
BRIEF = Allowance(256, 2)  # enough for any file that is read while the user waits

_read_ahead = threading.local()  # `last`: the file that this thread found to be small, and its messages


class Exhausted(Refusal):
    """The child was stopped at a limit, or crashed."""


@contextlib.contextmanager
def reading(reader: str, data: bytes, failure: str, allowance: Allowance = FULL) -> Iterator[Iterator[Any]]:
    """Starts the child, and gives what the module `reader` yields: a description, and then rows in batches.

    Taking them raises Refusal with the child's reason, or with `failure` if it dies.
    """
    known, messages = vars(_read_ahead).pop("last", (None, ()))
    if known == data:
        yield iter(messages)
        return
    # With the server's own search path, the child can skip `site`.
    command = [sys.executable, "-P", "-S", "-m", __package__, reader, *map(str, allowance)]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join([str(Path(predictor.__file__).parent.parent), *filter(None, sys.path)]),
        "OPENBLAS_NUM_THREADS": "1",  # each thread's buffer would count against the allowance
    }
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
    ) as child:
        assert child.stdin
        assert child.stdout
        try:
            with contextlib.suppress(BrokenPipeError), child.stdin:  # its status says why
                child.stdin.write(data)
            yield _messages(child.stdout, child.wait, failure)
        finally:
            child.kill()


def read_if_small(reader: str, data: bytes, failure: str, is_small: Callable[[Any], bool]) -> bool:
    """Whether the file's description passes `is_small`. If so, its next `reading` needs no second child."""
    with reading(reader, data, failure, BRIEF) as messages:
        if not is_small(description := next(messages)):
            return False
        _read_ahead.last = data, [description, *messages]
    return True


def _messages(output: IO[bytes], wait: Callable[[], int], failure: str) -> Iterator[Any]:
    while size := output.read(8):
        try:
            message = marshal.loads(output.read(int.from_bytes(size)))
        except EOFError:
            break
        if isinstance(message, str):
            raise Refusal.because(message)
        yield message
    if status := wait():
        raise (Refusal if status == UNREADABLE else Exhausted).because(failure)
