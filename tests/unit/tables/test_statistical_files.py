"""SPSS, Stata and SAS files."""

import pandas as pd
import pyreadstat
import pytest

from predictor.tables.formats.files import read_if_small, read_table
from tests.unit.tables.samples import cells_of

FRAME = pd.DataFrame({"age": [61, 999, 55], "sex": [1, 2, 1], "ldl": [3.5, None, 1.234]})


@pytest.mark.parametrize(
    ("writer", "options"),
    [
        ("write_sav", {"missing_ranges": {"age": [999]}}),
        ("write_sav", {"missing_ranges": {"age": [{"lo": 900, "hi": 999}]}, "compress": True}),
        ("write_dta", {"missing_user_values": {"age": ["a"]}}),
        ("write_dta", {"missing_user_values": {"age": ["a"]}, "version": 10}),
    ],
)
def test_spss_and_stata_bring_their_labels_and_missing_codes(tmp_path, writer, options):
    frame = FRAME.assign(age=[61, "a", 55]) if writer == "write_dta" else FRAME
    labels = {
        "column_labels": {"ldl": "LDL (mmol/L)"},
        "variable_value_labels": {"sex": {1: "Male", 2: "Female"}},
    }
    getattr(pyreadstat, writer)(frame, tmp_path / "file", **labels, **options)
    data = (tmp_path / "file").read_bytes()
    _, table = read_if_small(data)
    assert cells_of(table) == {
        "age": ["61", "?", "55"],
        "sex": ["Male", "Female", "Male"],
        "ldl": ["3.5", "?", "1.234"],
    }
    assert [(each.declared_category, each.description) for each in table.columns[1:]] == [
        (True, ""),
        (False, "LDL (mmol/L)"),
    ]


@pytest.mark.parametrize("writer", ["write_xport", "write_sas7bdat"])
def test_sas_files_are_read(tmp_path, writer):
    frame = FRAME.assign(ef=[0.55, None, 0.355])
    getattr(pyreadstat, writer)(frame, tmp_path / "file", variable_format={"ef": "PERCENT8.1", "sex": "Z3."})
    read = cells_of(read_table((tmp_path / "file").read_bytes()))
    assert read["ldl"] == ["3.5", "?", "1.234"]
    assert (read["ef"], read["sex"]) == (["55%", "?", "35.5%"], ["001", "002", "001"])
