"""Runs the child process, which reads files from standard input and writes their contents as JSON lines.

Each line is a kind and a value. After a file's "content" lines comes one that says how the reading ended.
"""

import contextlib
import json
import sys
import time
from importlib import import_module

from predictor.tables.problems import Refusal


def main(reader: str) -> None:
    sys.stdout = sys.stderr  # what a library prints must not mix with the replies
    if reader == "sheets":  # openpyxl works without these, and importing them would double its start-up time
        sys.modules.update(dict.fromkeys(["numpy", "PIL"]))  # type: ignore[arg-type]
    read = import_module(f"{__package__}.{reader}").read
    for line in sys.stdin.buffer:
        size, megabytes, seconds, arguments = json.loads(line)
        _set_limits(megabytes, seconds)
        try:
            for content in read(sys.stdin.buffer.read(size), *arguments):
                _reply("content", content)
        except Refusal as refusal:
            _reply("refused", str(refusal))
        except MemoryError:
            _reply("too large")
        except (ImportError, KeyboardInterrupt):
            raise  # the file is not at fault
        except BaseException:  # a panic in calamine is not an Exception
            _reply("damaged")
        else:
            _reply("done")


def _set_limits(megabytes: int, seconds: int) -> None:
    """Sets soft limits, so that the next file can have its own, and running out of time is not a SIGKILL."""
    with contextlib.suppress(ImportError, ValueError):  # not every system has these limits
        import resource

        for kind, limit in [
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_CPU, round(time.process_time()) + seconds),
            (resource.RLIMIT_DATA, megabytes << 20),
        ]:
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))


def _reply(kind: str, value: object = None) -> None:
    print(json.dumps([kind, value]), file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
