"""The parent's side of the child process."""

import contextlib
import marshal
import math
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import predictor
from predictor.tables.formats.binary import UNREADABLE
from predictor.tables.problems import Refusal


class Allowance(NamedTuple):
    megabytes: int
    seconds: int  # of processor time
    cells: float

    def check(self, cells: int) -> None:
        if cells > self.cells:
            raise Exhausted.because(f"The file has more than {self.cells:,} cells.")


FULL = Allowance(3_072, 300, math.inf)
BRIEF = Allowance(256, 2, 100_000)  # so much is read in well under a second, while the user waits


class Exhausted(Refusal):
    """The file needs more than its allowance, or the child crashed."""


@contextlib.contextmanager
def reading(reader: str, data: bytes, failure: str, allowance: Allowance) -> Iterator[Iterator[Any]]:
    """Starts the child, and gives what the module `reader` yields: a description, and then rows in batches.

    Taking them raises Refusal with the child's reason, or with `failure` if it dies.
    """
    # With the server's own search path, the child can skip `site`.
    command = [sys.executable, "-P", "-S", "-m", __package__, reader]
    command += [str(allowance.megabytes), str(allowance.seconds)]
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
