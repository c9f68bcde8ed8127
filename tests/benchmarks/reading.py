"""Reading and checking a file, beside pandas reading it as text and checking nothing."""

import io
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import openpyxl
import pandas as pd

from predictor.clinical import statlog
from predictor.clinical.known import KNOWN
from predictor.tables import Answers, StoredDataset, read_table, review_table
from predictor.tables.codebook.decoding import apply
from predictor.tables.codebook.naming import by_names
from predictor.tables.limits import MOST_ROWS
from predictor.tables.overlap import find_repeats
from tests.benchmarks.timing import duration, medians, row, within
from tests.made_up import hospital
from tests.real_data import FOLDER
from tests.site import Site

STATLOG = statlog.load()
WORKBOOK_ROWS = 50_000


def check(data):
    return review_table(
        read_table(data), Answers(), [StoredDataset(statlog.NAME, STATLOG.names, lambda: STATLOG)]
    )


def as_patients(data):
    table, findings = read_table(data, every_row=True), list(KNOWN.values())
    return apply(table, by_names(table, findings), findings).values()


def made_up(count):
    return hospital(count).reset_index(names="id")


def cardio():
    work = "Reading and checking cardio_train.csv"
    path = FOLDER / "other" / "cardio_train.csv"
    if not path.exists():
        row(work, "skipped: set HEARTDSS_TEST_DATA")
        return
    data = path.read_bytes()
    within(
        work,
        *medians(lambda: check(data), lambda: pd.read_csv(io.BytesIO(data), sep=";", dtype=str)),
        times=10,
    )


def largest():
    data = made_up(MOST_ROWS).to_csv(index=False).encode()
    table = read_table(data)
    cases = review_table(table, Answers()).build_cases()
    ours, peer, scoring, matching = medians(
        lambda: check(data),
        lambda: pd.read_csv(io.BytesIO(data), dtype=str),
        lambda: as_patients(data),
        lambda: find_repeats(cases, cases),
        least=1,
        warm=False,
    )
    within(f"Reading and checking {MOST_ROWS:,} rows ({len(data) >> 20} MB)", ours, peer, times=10)
    row("Reading them as patients to score", duration(scoring))
    row("Matching them against as many", duration(matching))
    tracemalloc.start()
    review_table(table, Answers(), [StoredDataset(statlog.NAME, STATLOG.names, lambda: STATLOG)])
    row("Peak memory of checking them", f"{tracemalloc.get_traced_memory()[1] >> 20} MB")
    tracemalloc.stop()


def workbook():
    frame, book, file = made_up(WORKBOOK_ROWS), openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for cells in [frame.columns, *frame.itertuples(index=False)]:
        sheet.append(list(cells))
    book.save(file)
    data = file.getvalue()
    ours, peer = medians(
        lambda: check(data), lambda: pd.read_excel(io.BytesIO(data), dtype=str, engine="calamine"), warm=False
    )
    within(f"Reading and checking an xlsx of {WORKBOOK_ROWS:,} rows", ours, peer, times=10)


def predict():
    """The whole command, beside importing what any such command in Python would."""
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        try:
            (site.folder / "one.csv").write_text(hospital(1).drop(columns="outcome").to_csv(index=False))
            peer = [sys.executable, "-c", "import django.db.models, pandas, sklearn.neighbors"]
            times = medians(
                lambda: site.command("predict", "one.csv"), lambda: subprocess.run(peer, check=True), least=5
            )
        finally:
            site.close()
    within("heartdss predict, one patient", *times, times=0.8)


def main():
    predict()
    cardio()
    workbook()
    largest()


if __name__ == "__main__":
    main()
