"""Reads a table from WEKA's ARFF format with liac-arff, after rewriting what that library does not take."""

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
_NEEDS_REWRITING = re.compile(r"[%{\t]| (?<!, )")
_ARFF_START = re.compile(r"\s*+(?=[%@])(%[^\r\n]*+\s*+)*+(@relation|\Z)", re.IGNORECASE)
_ERROR_MESSAGES = {
    arff.BadNominalValue: "A value is not one of those that its @attribute line lists.",
    arff.BadNumericalValue: "A value is not a number, though its @attribute line says so.",
    arff.BadDataFormat: "This row does not have one value for each @attribute line.",
}


def is_arff(start: str) -> bool:
    """Tells whether the text has only comments before its @relation line, or has nothing but comments."""
    return bool(_ARFF_START.match(start))


def read_arff(lines: Iterator[str]) -> Table:
    line_number = attribute_count = 0
    weighted_lines: list[int] = []

    def normalised_lines() -> Iterator[str]:
        nonlocal line_number, attribute_count
        for line in lines:
            line_number += 1
            if (line := line.strip()).startswith("@"):
                attribute_count += line.casefold().startswith("@attribute")
                line = _TYPE.sub(_supported_type, _COMMENT.sub(r"\1", line).replace("\t", " "))
            elif _NEEDS_REWRITING.search(line):
                line, has_weight = _WEIGHT.subn("", _COMMENT.sub(r"\1", line).rstrip())
                if has_weight:
                    weighted_lines.append(line_number)
                if not line.startswith("{"):  # in a sparse row, a space separates a value from its position
                    line = _BETWEEN_VALUES.sub(lambda found: found[1] or ",", line)
            if line.endswith(",") and re.sub(_QUOTED, "", line).count(",") >= attribute_count:
                line = line.rstrip(",")
            yield line

    def records() -> Iterator[Record]:
        for row in decoded["data"]:
            yield line_number, list(map(_cell_text, row))

    try:
        decoded = arff.ArffDecoder().decode(normalised_lines(), return_type=arff.DENSE_GEN)
        header = [words.tidy(name)[:LONGEST_NAME] for name, _ in decoded["attributes"]]
        table = assemble(records(), header)
    except (arff.ArffException, ValueError, IndexError) as error:
        raise Refusal.because(
            _ERROR_MESSAGES.get(type(error), "This is not valid ARFF."), line_number
        ) from None
    columns = tuple(
        replace(column, declared_category=isinstance(kind, list))
        for column, (_, kind) in zip(table.columns, decoded["attributes"], strict=False)
    )
    table = replace(table, columns=columns)
    if weighted_lines:
        return table.with_note(f"Each row counts once. Not used: the weight on {on_lines(weighted_lines)}.")
    return table


def _cell_text(value: str | float | None) -> str:
    return "?" if value is None else number_text(value) if isinstance(value, float) else value


def _supported_type(declared: re.Match[str]) -> str:
    return declared[1] + ("string" if declared[2].casefold() == "date" else "numeric")
