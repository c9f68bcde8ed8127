import signal
import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from predictor.management.product_command import ProductCommand
from predictor.operations import backups


class Command(ProductCommand):
    help = "Copies the whole site, as it stands at one moment, into a new file. The server may keep running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
        counts = backups.back_up(path=file)
        self.stderr.write(f"Wrote {file} ({backups.in_words(counts)}).", style_func=str)
