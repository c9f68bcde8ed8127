import json
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from predictor.management.product_command import ProductCommand, read_file
from predictor.services import uploads
from predictor.tables.problems import Problem


class Command(ProductCommand):
    help = "Prints as JSON how an upload of the file would be read. It stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--label", metavar="COLUMN", help="The column that holds the outcome.")

    def handle(self, *, file: Path, label: str | None, **_: Any) -> None:
        reading = uploads.inspect(read_file(file), label)
        self.stdout.write(json.dumps(reading, indent=2))
        if reading["problems"]:
            raise CommandError("\n".join(str(Problem(**problem)) for problem in reading["problems"]))
