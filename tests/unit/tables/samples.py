"""Ways to alter a made-up table, save it and review it."""

import csv
import io

import openpyxl
import xlwt
from odf import opendocument, table, text

from predictor.tables.formats.files import read_table
from predictor.tables.review.answers import Answers
from predictor.tables.review.precedent import ConfirmedFile
from predictor.tables.review.steps import accepting_proposals, review_table
from predictor.tables.review.stored_patients import StoredDataset
from tests.made_up import hospital


def patients(count=200, seed=0):
    return hospital(count, seed).to_dict("list")


def recoded(columns, name, codes):
    return {**columns, name: [codes[value] for value in columns[name]]}


def renamed(columns, **headers):
    return {headers.get(name, name): values for name, values in columns.items()}


def with_cells(columns, name, cells):
    """`cells` goes by line number, the header being line 1."""
    return {**columns, name: [cells.get(line, value) for line, value in enumerate(columns[name], 2)]}


def rows_of(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def as_csv(rows, encoding="utf-8", **dialect):
    written = io.StringIO()
    csv.writer(written, **dialect).writerows(rows)
    return written.getvalue().encode(encoding)


def as_xlsx(*sheets):
    workbook = openpyxl.Workbook()
    for position, rows in enumerate(sheets):
        sheet = workbook.create_sheet() if position else workbook.active
        for row in rows:
            sheet.append(row)
    return saved(workbook.save)


def as_xls(rows):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Patients")
    for line, row in enumerate(rows):
        for position, cell in enumerate(row):
            sheet.write(line, position, cell)
    return saved(workbook.save)


def as_ods(rows):
    sheet = table.Table(name="Patients")
    for row in rows:
        sheet.addElement(cells := table.TableRow())
        for value in row:
            if isinstance(value, str):
                cell = table.TableCell(valuetype="string")
                cell.addElement(text.P(text=value))
            else:
                cell = table.TableCell(valuetype="float", value=value)
            cells.addElement(cell)
    document = opendocument.OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet)
    return saved(document.write)


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def table_of(columns):
    return read_table(as_csv(rows_of(columns)))


class Reviewed:
    """A review, with its reading's attributes as its own."""

    def __init__(self, review):
        self.review = review

    def __getattr__(self, name):
        return getattr(self.review if hasattr(self.review, name) else self.review.reading, name)


def as_stored(pairs):
    return [StoredDataset(name, cases.names, lambda cases=cases: cases) for name, cases in pairs]


def as_earlier(reviews):
    return [
        ConfirmedFile(each.codebook, each.cases().findings, each.answers, each.reading) for each in reviews
    ]


def review(table, answers, stored=(), earlier=()):
    return Reviewed(review_table(table, answers, as_stored(stored), as_earlier(earlier)))


def reviewed(columns, /, stored=(), **answers):
    """With the file's own columns kept as proposed, and no other question answered."""
    table = table_of(columns)
    first = review(table, Answers.from_json(answers), stored)
    if keep := questions(first).get("keep"):
        answers["replies"] = {"keep": keep.proposed, **answers.get("replies", {})}
        return review(table, Answers.from_json(answers), stored)
    return first


def accepted(table, stored=(), earlier=(), **answers):
    """The review once every proposal is accepted."""
    table = table_of(table) if isinstance(table, dict) else table
    return Reviewed(
        accepting_proposals(table, Answers.from_json(answers), as_stored(stored), as_earlier(earlier))
    )


def questions(reading):
    return {question.id: question for question in reading.questions}


def column_of(reading, source):
    return next(column for column in reading.columns if column.source == source)


def decoded(cases, name):
    position = cases.names.index(name)
    return [cases.findings[position].decode(code) for code in cases.values[:, position]]


def cells_of(table):
    return {column.source: column.cells() for column in table.columns}
