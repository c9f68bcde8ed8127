"""The `heartdss` command prepares the process, and then runs one of Django's management commands."""

import atexit
import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module

YOUNG_OBJECTS = 100_000  # new objects between collections; Python's default is 700 or 2,000
STACK_SLOTS = 66_000  # just over half a megabyte, so Python allocates a whole one

# Written out, because asking each command for its own help would import the whole product.
HELP = """\
usage: heartdss COMMAND [options]

  serve             Start the web server, a worker and the sweeper
  add_user          Add a clinician or an admin
  set_password      Give a user a new password, and lift their lockout
  create_token      Print a new API token
  predict           Score a table of patients
  inspect_dataset   Show how an upload would be read
  reproduce_paper   Set the paper's tables beside measured ones
  backup            Copy a site into one file, while it runs
  restore           Fill an empty site from a backup

The parts of serve, for containers:
  prepare           Create or upgrade the database
  web               Start the web server
  worker            Start a worker
  sweeper           Start the sweeper

"heartdss COMMAND --help" gives a command's options.
"""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        sys.stdout.write(HELP)
        return
    if sys.argv[1:] in (["--version"], ["version"]):
        from importlib.metadata import version

        sys.stdout.write(f"{version('heartdss')}\n")
        return

    if sys.argv[1] == "migrate":  # Django's own would upgrade a running site, and keep no copy of it
        sys.exit("To create or upgrade the database, run: heartdss prepare")

    # The neighbour kernel has threads of its own, and each process's BLAS would spin on the same cores.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "heartdss.settings")
    # Imports make a great many objects that last. Searching them for garbage, and again at exit, would take
    # a quarter of a short command's time.
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)

    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    try:
        _with_roomy_stack(lambda: execute_from_command_line(sys.argv))
    except KeyboardInterrupt:
        sys.exit(130)


def _with_roomy_stack(work: Callable[[], None]) -> None:
    """Calls `work` from one very large frame, which leaves room on Python's stack for all that it calls.

    Python otherwise grows its stack by 16 kB at a time, and frees each piece on return. A loop that calls
    across such a boundary then maps and unmaps memory at every call. That can be a sixth of a command.
    """

    def call() -> None:
        work()

    call.__code__ = call.__code__.replace(co_stacksize=STACK_SLOTS)
    call()
