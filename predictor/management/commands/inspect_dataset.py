import json
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from predictor.management.product_command import ProductCommand, read_file
from predictor.services.datasets import uploads
from predictor.tables.limits import ENCODINGS


class Command(ProductCommand):
    help = "Prints as JSON how an upload of the file would be read. It stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--label", metavar="COLUMN", help="The column that holds the outcome.")
        parser.add_argument(
            "--encoding", choices=ENCODINGS, default="", help="The encoding of text that is not Unicode."
        )

    def handle(self, *, file: Path, label: str | None, encoding: str, **_: Any) -> None:
        reading = uploads.inspect(read_file(file), label, encoding)
        self.stdout.write(json.dumps(reading.to_json(), indent=2))
        if reading.problems:
            raise CommandError("\n".join(map(str, reading.problems)))
