"""Defines the marks that carry, within a cell's text, what else a workbook knows of that cell.

Each mark is a Unicode noncharacter, which the standard reserves for a program's own use. They are
unprintable, so `words.tidy` removes them, and code that does not look for one never sees it.
"""

MERGED_DOWN = "\ufdd0"  # the whole cell: it is merged with the one above
MERGED_ACROSS = "\ufdd1"  # the whole cell: it is merged with the one to its left
STORED_NUMBER = "\ufdd2"  # after "1.250": it was stored as a number, so the point cannot part thousands


def number_text(number: float, digits: int = 15) -> str:
    """Writes a stored number as a cell's text, to the 15 digits that a spreadsheet shows."""
    text = f"{number:.{digits}g}"
    if "e+" in text:
        mantissa, power = text.split("e+")
        return mantissa.replace(".", "").ljust(int(power) + 1 + (number < 0), "0")
    return text + STORED_NUMBER if text[-4:-3] == "." else text
