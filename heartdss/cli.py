"""The `heartdss` command."""

import os
import sys
from importlib import import_module

# Written out, because asking each command for its own help would import the whole product.
HELP = """\
usage: heartdss COMMAND [options]

  serve             Start the web server, a worker and the sweeper
  add_user          Add a clinician or an admin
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

    # The neighbour kernel has threads of its own, and each process's BLAS would spin on the same cores.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "heartdss.settings")

    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        import_module(os.environ["DJANGO_SETTINGS_MODULE"])
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    try:
        execute_from_command_line(sys.argv)
    except KeyboardInterrupt:
        sys.exit(130)
