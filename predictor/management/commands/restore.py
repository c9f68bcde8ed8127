from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from predictor.management.product_command import ProductCommand
from predictor.operations import backups


class Command(ProductCommand):
    help = "Fills an empty data folder or database from a backup. It never overwrites a site."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        counts = backups.restore(path=file)
        self.stderr.write(f"Restored {file} ({backups.in_words(counts)}).", style_func=str)
