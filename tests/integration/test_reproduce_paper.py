"""No test here asks for a database, so pytest-django would fail any that touched one."""

import io
import re
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command

from tests.real_data import real_file


def reproduce(*arguments):
    printed = io.StringIO()
    call_command("reproduce_paper", *map(str, arguments), stdout=printed, stderr=io.StringIO())
    return [re.split(r"\s{2,}", line) for line in printed.getvalue().splitlines()]


def line(lines, first):
    return next(cells for cells in lines if cells[0] == first)


def test_it_prints_each_table_beside_the_papers_and_draws_both_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = reproduce()
    assert [cells[0][:7] for cells in lines if cells[0].startswith("Table")] == [
        f"Table {n}" for n in range(4, 9)
    ]
    assert [cells[1:] for cells in lines if "selected" in cells] == [["selected", "selected"]] * 7
    real, flag = (
        lines[lines.index(line(lines, name)) + 1] for name in ("PSO + IQR", "PSO + IQR, flag as class")
    )
    assert all(75 < float(value) < 85 for value in real[2:])
    assert flag[2:] == ["100.00"] * 5
    assert line(lines, "Soybean")[4] == "give soybean.arff"
    for name in ("figure-2.svg", "figure-3.svg"):
        assert "Accuracy (%)" in "".join(ElementTree.parse(tmp_path / name).getroot().itertext())


def test_table_6_comes_from_the_files_given_with_every_row_and_column(tmp_path):
    lines = reproduce(
        real_file("weka/labor.arff"), real_file("weka/soybean.arff"), "--figures", tmp_path / "new"
    )
    labor, soybean = line(lines, "labor.arff"), line(lines, "soybean.arff")
    assert (labor[1:4], soybean[1:4]) == (["57", "17", "100"], ["683", "36", "100"])
    assert 80 < float(labor[4]) < 93
    assert 89 < float(soybean[4]) < 93
    assert labor[5] == soybean[6] == "100.00"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        ("", "table.csv: "),
        ("a,b,class\n1,2,x\n2,1,y\n3,3,x\n", "at least 20 cases"),
        ("a,class\n" + "".join(f"{n if n != 7 else 'seven'},{'xy'[n % 2]}\n" for n in range(30)), "line 9"),
        (
            "a,class\n0,x.\n" + "".join(f"{n},{'xy'[n % 2]}\n" for n in range(30)),
            "one row has the class “x.”",
        ),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_reason(tmp_path, content, message):
    if content is not None:
        (tmp_path / "table.csv").write_text(content)
    with pytest.raises(CommandError, match=message):
        reproduce(tmp_path / "table.csv", "--figures", tmp_path)
