import csv
import io

import pytest

from predictor.tables.export import csv_bytes, csv_stream


def read_back(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\uff1d1"])
def test_a_formula_stays_text(text):
    assert read_back(csv_bytes([text], [[text]])) == [[f"'{text}"]] * 2


@pytest.mark.parametrize("text", ["a;=2+2", "a;=2+2;", "a\t@SUM(A1)", 'a;"=1"', "a\n-1+1", "\t=1", "\r=1"])
@pytest.mark.parametrize("separator", ",;\t")
def test_no_separator_makes_a_formula(text, separator):
    written = csv_bytes(["line", "reference"], [[2, text]]).decode()
    assert '2,"' in written
    rows = csv.reader(io.StringIO(written, newline=""), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.lstrip(' "').startswith(("=", "@", "-", "+"))]


def test_numbers_and_plain_text_are_untouched():
    row = [-1.5, "-1.5", "+2e-3", None, "<script>", 'a,"b"\nc']
    assert read_back(csv_bytes(list("abcdef"), [row]))[1] == [
        "-1.5",
        "-1.5",
        "+2e-3",
        "",
        "<script>",
        'a,"b"\nc',
    ]


def test_a_stream_reads_its_rows_only_as_they_are_needed():
    rows = ([number] for number in range(10_000))
    assert next(csv_stream(["n"], rows)).startswith(b"n\r\n0\r\n")
    assert next(rows)[0] < 5_000
