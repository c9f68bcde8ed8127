"""Made-up patients, and the ways in which a table can be saved."""

import csv
import io

import numpy as np
import openpyxl
import xlwt
from odf import opendocument, table, text

from predictor.tables import Answers, read_table, review


def patients(count=200, seed=0):
    """Columns in the product's own names, in which disease goes with the findings as it should."""
    random = np.random.default_rng(seed)
    ill = np.arange(count) % 2

    def number(centre, shift, spread):
        return (centre + shift * ill + random.normal(0, spread, count)).round().astype(int)

    def option(names, well, unwell):
        return [names[random.choice(len(names), p=unwell if each else well)] for each in ill]

    return {
        "age": number(52, 5, 8).clip(20, 90).tolist(),
        "sex": option(["female", "male"], [0.5, 0.5], [0.2, 0.8]),
        "chest_pain": option(
            ["none", "non_anginal", "atypical_angina", "typical_angina"],
            [0.2, 0.3, 0.3, 0.2],
            [0.1, 0.1, 0.1, 0.7],
        ),
        "resting_bp": number(128, 5, 16).tolist(),
        "cholesterol": number(240, 10, 35).tolist(),
        "max_heart_rate": number(158, -20, 18).tolist(),
        "exercise_angina": option(["no", "yes"], [0.85, 0.15], [0.4, 0.6]),
        "st_depression": (number(6, 10, 9).clip(0) / 10).tolist(),
        "thallium": option(["normal", "fixed_defect", "reversible_defect"], [0.7, 0.1, 0.2], [0.2, 0.2, 0.6]),
        "outcome": [("absent", "present")[each] for each in ill],
    }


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


def reviewed(columns, /, stored=(), **answers):
    return review(table_of(columns), Answers.from_json(answers), stored)


def accepted(table, stored=(), **answers):
    """The reading once every proposal is accepted."""
    table = table_of(table) if isinstance(table, dict) else table
    proposals = review(table, Answers.from_json(answers), stored).proposed_answers()
    return review(table, Answers.from_json(proposals.to_json()), stored)


def questions(reading):
    return {question.id: question for question in reading.questions}


def column_of(reading, source):
    return next(column for column in reading.columns if column.source == source)


def decoded(cases, name):
    position = cases.names.index(name)
    return [cases.findings[position].decode(code) for code in cases.values[:, position]]
