"""The child: takes a file on standard input, and writes its reader's messages, each after its length."""

import contextlib
import marshal
import os
import sys
from importlib import import_module

from predictor.tables.formats.binary import UNREADABLE


def main(reader: str, megabytes: str, seconds: str) -> None:
    with contextlib.suppress(ImportError, ValueError):  # not every system has these limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (int(seconds),) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (int(megabytes) << 20,) * 2)
    for message in import_module(f"{__package__}.{reader}").messages(sys.stdin.buffer.read()):
        packed = marshal.dumps(message)
        sys.stdout.buffer.write(len(packed).to_bytes(8) + packed)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except MemoryError:
        raise
    except Exception:
        sys.exit(UNREADABLE)
    os._exit(0)  # the parent is waiting, and there is nothing to tidy up
