"""The parent's side of the child process."""

import marshal
import os
import subprocess
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import predictor
from predictor.tables.formats.binary import UNREADABLE
from predictor.tables.problems import Refusal


class Allowance(NamedTuple):
    megabytes: int
    seconds: int  # of processor time


FULL = Allowance(3_072, 300)
BRIEF = Allowance(256, 2)  # enough for any file that is read while the user waits


class Exhausted(Refusal):
    """The child was stopped at a limit, or crashed."""


def messages(
    reader: str, data: bytes, failure: str, allowance: Allowance = FULL
) -> Generator[Any, None, None]:
    """What the module `reader` yields: a description of the file, and then its rows in batches.

    Raises Refusal with the child's reason, or with `failure` if it dies. Closing this ends the child.
    """
    command = [sys.executable, "-P", "-m", __package__, reader, *map(str, allowance)]
    environment = os.environ | {
        "PYTHONPATH": str(Path(predictor.__file__).parent.parent),
        "OPENBLAS_NUM_THREADS": "1",  # each thread's buffer would count against the allowance
    }
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
    ) as process:
        assert process.stdin
        assert process.stdout
        try:
            with process.stdin:
                process.stdin.write(data)
            while size := process.stdout.read(8):
                message = marshal.loads(process.stdout.read(int.from_bytes(size)))
                if isinstance(message, str):
                    raise Refusal.because(message)
                yield message
            if status := process.wait():
                raise (Refusal if status == UNREADABLE else Exhausted).because(failure)
        except (BrokenPipeError, EOFError):
            raise Exhausted.because(failure) from None
        finally:
            process.kill()
