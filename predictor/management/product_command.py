"""HeartDSS's commands share this base class, and one way to read the file that they are given."""

from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from predictor.services.datasets import received_files
from predictor.services.errors import Refused


class ProductCommand(BaseCommand):
    """Prints a service's refusal on standard error, and then exits with status 1."""

    requires_system_checks = []  # they import every view, which takes longer than most commands do

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError("\n".join(error.message for error in refusal.errors)) from refusal
        except ChildProcessError as error:  # the process that reads a workbook was killed
            raise CommandError(str(error)) from error


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return received_files.content_of(file)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from error
