import numpy as np
import pytest

from predictor.tables.cells.numerals import numeral, read_numbers
from predictor.tables.formats.files import read_table


@pytest.mark.parametrize(
    ("cell", "value", "unit"),
    [
        ("54 y.o.", 54, "y.o."),
        ("159 (H)", 159, ""),
        ("127 H", 127, ""),
        ("3.1L", 3.1, ""),
        ("5.2 mmol/L", 5.2, "mmol/L"),
        ("5.2 mmol/L H", 5.2, "mmol/L"),
        ("7.4*", 7.4, ""),
        ("172/90", 172, ""),
        ("8:30", 8.5, "min"),
        ("00:08:30", 8.5, "min"),
        ("55%", 55, "%"),
    ],
)
def test_an_annotated_number_is_a_number(cell, value, unit):
    assert (numeral(cell).readings["."], numeral(cell).unit) == (value, unit)


@pytest.mark.parametrize(
    "cell", ["=7/2", "8:75", "2024-05-03", "2024-05-03 08:30", "3 vessels", "H", "12/5/2024"]
)
def test_other_cells_are_no_numbers(cell):
    assert numeral(cell) is None


def test_a_spelling_reads_the_same_whatever_else_the_column_holds():
    cells = [*(f"{number}.5" for number in range(3_000)), "1.250"]
    numbers = read_numbers(read_table("\n".join(["ldl", *cells]).encode()).columns[0])
    assert numbers.with_comma == {3_000: 1250}
    assert not np.isnan(numbers.values).any()
