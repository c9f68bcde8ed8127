from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from heartdss.runtime import sweeper
from predictor.management.product_command import ProductCommand
from predictor.operations import data_folder, installation


class Command(ProductCommand):
    help = "Starts the sweeper, which takes steps back from dead workers and erases what has expired."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--pulse", type=Path, help="A file to touch after each sweep that succeeds.")

    def handle(self, *, pulse: Path | None, **_: Any) -> None:
        installation.prepare()
        with data_folder.being_used():
            sweeper.run(pulse)
