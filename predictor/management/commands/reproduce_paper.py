from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from predictor.clinical.cases import Cases
from predictor.learning.options import TrainingError
from predictor.learning.paper.report import Reproduction
from predictor.learning.validation.design import check_trainable
from predictor.management.product_command import ProductCommand, read_file
from predictor.tables.formats.files import read_table
from predictor.tables.problems import Refusal
from predictor.tables.review.answers import ORDINARY, Answers, ColumnAnswers, InvalidAnswers, Reply
from predictor.tables.review.steps import review_table
from predictor.tables.table import Table


class Command(ProductCommand):
    help = "Prints the paper's tables beside the measured ones, and draws its figures."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "files",
            nargs="*",
            type=Path,
            metavar="FILE",
            help="Data for Table 6, such as labor.arff and soybean.arff. The last column is the class.",
        )
        parser.add_argument(
            "--figures", type=Path, default=Path(), metavar="DIR", help="Default: the current folder."
        )

    def handle(self, *, files: list[Path], figures: Path, **_: Any) -> None:
        others = []
        for file in files:
            try:
                others.append((file.name, _as_it_stands(read_table(read_file(file)))))
            except (Refusal, InvalidAnswers, TrainingError) as error:
                raise CommandError(f"{file}: {error}") from error
        reproduction = Reproduction()
        self.stdout.write("\n\n".join(map(str, reproduction.tables(others))))
        try:
            figures.mkdir(parents=True, exist_ok=True)
            for name, svg in reproduction.figures().items():
                (figures / name).write_bytes(svg)
                self.stderr.write(f"Wrote {figures / name}", str)
        except OSError as error:
            raise CommandError(f"Cannot write the figures into {figures}: {error.strerror}.") from error


def _as_it_stands(table: Table) -> Cases:
    """Reads every row and column as WEKA would, with the last as the class. Any other doubt is refused."""
    *features, label = (column.source for column in table.columns)
    ordinary = dict.fromkeys(features, ColumnAnswers(role="feature", finding=ORDINARY))
    answers = Answers(label, coronary=False, columns=ordinary, replies={"order": ORDINARY})
    while True:
        review = review_table(table, answers)
        reading = review.reading
        replies: dict[str, Reply] = {}
        for question in reading.questions:
            if any(choice.value == "keep" for choice in question.choices):
                replies[question.id] = "keep"
            elif question.topic == "classes":  # their names change no accuracy
                replies[question.id] = {each.value: each.value for each in question.values}
            elif question.topic == "encoding":
                replies[question.id] = table.encoding
        if replies.keys() <= answers.replies.keys():
            check_trainable(cases := review.cases())
            if lone := [name for name, count in reading.counts.items() if count == 1]:
                raise Refusal.because(
                    f"Only one row has the class “{lone[0]}”. Correct it, or remove the row."
                )
            return cases
        answers = replace(answers, replies={**answers.replies, **replies})
