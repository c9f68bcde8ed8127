import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from predictor.management.product_command import ProductCommand, read_file
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.operations import installation
from predictor.services.assessment import batches
from predictor.services.versions import serving


class Command(ProductCommand):
    help = "Scores a table of patients, and prints a CSV row for each, in order."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--model", default=DEFAULT_MODEL, help=f"The model to use ({DEFAULT_MODEL}).")
        parser.add_argument(
            "--codebook", type=int, metavar="ID", help="The dataset whose codebook reads the file."
        )

    def handle(self, *, file: Path, model: str, codebook: int | None, **_: Any) -> None:
        content = read_file(file)
        installation.prepare()
        scored = batches.score_file(user=None, model=serving.live(model), content=content, codebook=codebook)
        sys.stdout.buffer.write(scored.csv)  # bytes, so that it is UTF-8 whatever the terminal's encoding
        for note in scored.summary["notes"]:
            self.stderr.write(note, style_func=str)
        if ignored := scored.summary["ignored_columns"]:
            self.stderr.write(f"Columns that were not used: {', '.join(ignored)}.", style_func=str)
        if unscored := scored.summary["unscored"]:
            rows = scored.summary["rows"]
            raise CommandError(f"{unscored:,} of {rows:,} rows were not scored. The error column says why.")
