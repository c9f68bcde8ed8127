import clevercsv
import pytest

from predictor.tables.formats.separators import SEPARATORS, find_separator

HARD = {
    "chest_pain\ntypical angina\natypical angina\ntypical angina\nnone\nnon anginal\n": " ",
    "61 1,5 2\n47   0,2  1\n": ",",
}


@pytest.mark.parametrize("text", HARD)
def test_phrases_and_decimal_commas_are_not_split(text):
    assert find_separator(text.splitlines(keepends=True)) != HARD[text]


def test_clevercsv_alone_still_splits_them():
    """Once this fails, try `Detector.detect` in place of `find_separator`."""
    found = {text: clevercsv.Detector().detect(text, list(SEPARATORS)).delimiter for text in HARD}
    assert any(found[text] == wrong for text, wrong in HARD.items())
