import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from predictor.charts import Series, bar_chart, column_chart, line_chart
from predictor.charts.plots import LONGEST_LABEL

SVG = "{http://www.w3.org/2000/svg}"


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def bars(label):
    return bar_chart([label], [Series("Folds", [3])], value_label="Folds")


@pytest.mark.filterwarnings("ignore:Glyph")  # pytest undoes the module's own filter
@settings(derandomize=True, max_examples=12, deadline=None)
@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=LONGEST_LABEL))
@example("<script>alert(1)</script>")
@example("=1+1")
@example(r"$\frac{$ and $x$")
@example("胸痛")
def test_a_label_stays_text(label):
    assert label in texts(bars(label))


def test_a_long_label_is_shortened():
    assert "w" * (LONGEST_LABEL - 1) + "…" in texts(bars("w" * 200))


def test_a_control_character_does_not_break_the_image():
    assert any(text.startswith("bell") for text in texts(bars("bell\x07\x1b")))


def test_lines_differ_in_more_than_colour():
    svg = line_chart([Series(name, [0, 1], [0, 1]) for name in "ab"], x_label="x", y_label="y")
    assert b"stroke-dasharray" in svg
    assert {"a", "b", "x", "y"} <= set(texts(svg))


def test_only_as_many_periods_are_named_as_fit():
    named = texts(column_chart([f"day {n}" for n in range(30)], range(30), value_label="Count"))
    assert [text for text in named if text.startswith("day")] == [f"day {n}" for n in range(0, 30, 8)]


def test_threads_that_draw_at_once_get_the_same_bytes():
    with ThreadPoolExecutor(3) as threads:
        assert len(set(threads.map(bars, ["Age"] * 3))) == 1


def test_matplotlib_is_loaded_only_to_draw():
    code = "import sys, predictor.charts; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
