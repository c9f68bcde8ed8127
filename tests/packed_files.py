"""Workbooks of a few bytes that hold a great deal."""

import io
import re
import zipfile
from functools import partial

import xlsxwriter

_ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
    xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
    xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><office:body><office:spreadsheet><table:table
    table:name="Patients">{}</table:table></office:spreadsheet></office:body></office:document-content>"""


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def rewritten(data, replacements):
    """With each pattern replaced in every member of the archive, and in its name."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = {name: archive.read(name).decode() for name in archive.namelist()}
    for pattern, replacement in replacements.items():
        change = partial(re.sub, pattern, replacement)
        members = {change(name): change(text) for name, text in members.items()}
    return zipped(members)


def ods(rows):
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped(
        {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": _ODS.format(rows)}
    )


def ods_of_repeats(count):
    def row(repeats, *texts):
        cells = "".join(
            f'<table:table-cell office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
            for text in texts
        )
        return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'

    return ods(row(1, "chest_pain", "max_heart_rate") + row(count, "typical_angina", "150"))


def xlsx_sharing_a_reference(count, length):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["reference", "max_heart_rate"])
        for row in range(1, count + 1):
            sheet.write_row(row, 0, ["LONG", 150])
    return rewritten(file.getvalue(), {"LONG": "x" * length})
