"""Tables in WEKA's ARFF format."""

import re
from collections.abc import Iterator
from dataclasses import replace

import arff

from predictor.tables.cells import words
from predictor.tables.formats.assembly import assemble
from predictor.tables.formats.layout import Record
from predictor.tables.limits import LONGEST_NAME
from predictor.tables.problems import Refusal
from predictor.tables.table import Table

# liac-arff has no date type, and cuts the decimals off an integer.
_TYPE = re.compile(r"""(@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(date|integer)\b.*""", re.IGNORECASE)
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
    reached = 0

    def prepared() -> Iterator[str]:
        nonlocal reached
        for line in lines:
            reached += 1
            if (line := line.strip()).startswith("@"):
                line = _TYPE.sub(_supported_type, line.replace("\t", " "))
            yield line

    def records() -> Iterator[Record]:
        for row in decoded["data"]:
            yield reached, ["?" if value is None else str(value) for value in row]

    try:
        decoded = arff.ArffDecoder().decode(prepared(), return_type=arff.DENSE_GEN)
        header = [words.tidy(name)[:LONGEST_NAME] for name, _ in decoded["attributes"]]
        table = assemble(records(), header, keep_damaged=False)
    except (arff.ArffException, ValueError, IndexError) as error:
        raise Refusal.because(_FAULTS.get(type(error), "This is not valid ARFF."), reached) from None
    columns = tuple(
        replace(column, declared_category=isinstance(kind, list))
        for column, (_, kind) in zip(table.columns, decoded["attributes"], strict=False)
    )
    return replace(table, columns=columns)


def _supported_type(declared: re.Match[str]) -> str:
    return declared[1] + ("string" if declared[2].casefold() == "date" else "numeric")
