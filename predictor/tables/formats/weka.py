"""Tables in WEKA's ARFF format."""

import re
from collections.abc import Iterator
from dataclasses import replace

import arff

from predictor.tables import words
from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.layout import Record
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.marks import number_text
from predictor.tables.problems import Refusal, on_lines
from predictor.tables.table import Table

# liac-arff has no date type, cuts the decimals off an integer, and takes no range after a number's type.
_TYPE = re.compile(
    r"""(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(date|integer|real|numeric)\b.*""", re.IGNORECASE
)
_QUOTED = r"""('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
# WEKA takes these, and liac-arff does not: a comment after a line's content, a row's weight, and any blanks
# between values. Each pattern also matches quoted text, which is put back as it was.
_COMMENT = re.compile(rf"{_QUOTED}|%.*")
_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]+\{\s*[\d.eE+-]+\s*\}$")
_BETWEEN_VALUES = re.compile(rf"{_QUOTED}|\s*,\s*|\s+")
_NOT_PLAIN = re.compile(r"[%{\t]| (?<!, )")
_FAULTS = {
    arff.BadNominalValue: "A value is not one of those that its @attribute line lists.",
    arff.BadNumericalValue: "A value is not a number, though its @attribute line says so.",
    arff.BadDataFormat: "This row does not have one value for each @attribute line.",
}


def is_arff(start: str) -> bool:
    lines = (line.strip().casefold() for line in start.splitlines())
    return next((line for line in lines if line and line[0] != "%"), "@relation").startswith(
        "@relation"
    ) and start.lstrip().startswith(("%", "@"))


def read_arff(lines: Iterator[str]) -> Table:
    reached = attributes = 0
    weighted: list[int] = []

    def prepared() -> Iterator[str]:
        nonlocal reached, attributes
        for line in lines:
            reached += 1
            if (line := line.strip()).startswith("@"):
                attributes += line.casefold().startswith("@attribute")
                line = _TYPE.sub(_supported_type, _COMMENT.sub(r"\1", line).replace("\t", " "))
            elif _NOT_PLAIN.search(line):
                line, has_weight = _WEIGHT.subn("", _COMMENT.sub(r"\1", line).rstrip())
                weighted.extend([reached] * has_weight)
                if not line.startswith("{"):  # in a sparse row, a blank parts a value from its position
                    line = _BETWEEN_VALUES.sub(lambda found: found[1] or ",", line)
            if line.endswith(",") and re.sub(_QUOTED, "", line).count(",") >= attributes:
                line = line.rstrip(",")
            yield line

    def records() -> Iterator[Record]:
        for row in decoded["data"]:
            yield (
                reached,
                [
                    "?" if value is None else number_text(value) if isinstance(value, float) else value
                    for value in row
                ],
            )

    try:
        decoded = arff.ArffDecoder().decode(prepared(), return_type=arff.DENSE_GEN)
        header = [words.tidy(name)[:LONGEST_NAME] for name, _ in decoded["attributes"]]
        table = assemble(records(), header)
    except (arff.ArffException, ValueError, IndexError) as error:
        raise Refusal.because(_FAULTS.get(type(error), "This is not valid ARFF."), reached) from None
    columns = tuple(
        replace(column, declared_category=isinstance(kind, list))
        for column, (_, kind) in zip(table.columns, decoded["attributes"], strict=False)
    )
    table = replace(table, columns=columns)
    return (
        table.noting(f"Each row counts once. Not used: the weight on {on_lines(weighted)}.")
        if weighted
        else table
    )


def _supported_type(declared: re.Match[str]) -> str:
    return declared[1] + ("string" if declared[2].casefold() == "date" else "numeric")
