from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from heartdss.logs import log_uncaught_errors
from heartdss.runtime import worker
from predictor.management.product_command import ProductCommand
from predictor.operations import data_folder, installation


class Command(ProductCommand):
    help = "Starts one Celery worker. Any number of them share the steps of a run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--pulse", type=Path, help="A file to touch whenever it reports itself alive.")

    def handle(self, *, pulse: Path | None, **_: Any) -> None:
        installation.prepare()
        log_uncaught_errors()
        with data_folder.being_used():
            worker.work(pulse, supervised=False)
