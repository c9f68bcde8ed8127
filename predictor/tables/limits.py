"""How large a file may be."""

MOST_BYTES = 200 * 1024 * 1024  # of the file, and of a workbook once unpacked
MOST_ROWS = 1_000_000
MOST_COLUMNS = 1_000
MOST_OPTIONS = 100  # different values of a category, or classes of an outcome
LONGEST_NAME = 200  # characters of a header, a label or a category

TOO_MANY_ROWS = f"The file has too many rows: the limit is {MOST_ROWS:,}. Split it, or use a sample."
