"""Sets the limits on a file's size, and lists the encodings that a user may choose."""

MOST_BYTES = 200 * 1024 * 1024  # of the file, and of a workbook once unpacked
MOST_ROWS = 1_000_000
MOST_COLUMNS = 1_000
MOST_OPTIONS = 100  # different values of a category, or classes of an outcome
LONGEST_NAME = 200  # characters of a header, a label or a category
LONGEST_CELL = 1_000  # characters that are read of a workbook's cell. Only free text is longer

TOO_MANY_ROWS = f"The file has too many rows: the limit is {MOST_ROWS:,}. Split it, or use a sample."
TOO_MANY_COLUMNS = f"There are more than {MOST_COLUMNS:,} columns. Remove those that are not needed."
TOO_LARGE = f"The file is larger than {MOST_BYTES >> 20} MB. Split it, or use a sample."
TOO_LARGE_UNPACKED = f"Unpacked, the file is larger than {MOST_BYTES >> 20} MB. Split it, or save it as CSV."

# What a user may name for text that is not Unicode, by Python's name for it.
ENCODINGS = {
    "cp1252": "Western European (Windows 1252)",
    "cp1250": "Central European (Windows 1250)",
    "cp1251": "Cyrillic (Windows 1251)",
    "cp1253": "Greek (Windows 1253)",
    "cp1254": "Turkish (Windows 1254)",
    "cp1255": "Hebrew (Windows 1255)",
    "cp1256": "Arabic (Windows 1256)",
    "cp1257": "Baltic (Windows 1257)",
    "cp1258": "Vietnamese (Windows 1258)",
    "cp874": "Thai (Windows 874)",
    "gb18030": "Simplified Chinese (GB 18030, GBK)",
    "cp950": "Traditional Chinese (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (EUC-KR)",
    "mac-roman": "Western European (Mac Roman)",
    "cp850": "Western European (DOS 850)",
}
