"""Reading and checking a file, beside pandas reading it as text and checking nothing."""

import io
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import xlsxwriter

from predictor.clinical import statlog
from predictor.clinical.known import KNOWN
from predictor.tables.codebook.decoding import apply
from predictor.tables.codebook.naming import by_names
from predictor.tables.formats.files import read_if_small, read_table
from predictor.tables.limits import MOST_ROWS
from predictor.tables.overlap import find_repeats
from predictor.tables.review.answers import Answers
from predictor.tables.review.steps import review_table
from predictor.tables.review.stored_patients import StoredDataset
from tests.benchmarks.timing import duration, medians, row, within
from tests.made_up import hospital
from tests.real_data import FOLDER
from tests.site import Site

STATLOG = statlog.load()
SMALL_BYTES = 256 << 10  # at most, for a file that is read while the user waits


def check(data, table=None):
    return review_table(
        table or read_table(data), Answers(), [StoredDataset(statlog.NAME, STATLOG.names, lambda: STATLOG)]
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
        least=3,  # a single turn varies by a fifth
        warm=False,
    )
    within(f"Reading and checking {MOST_ROWS:,} rows ({len(data) >> 20} MB)", ours, peer, times=10)
    row("Reading them as patients to score", duration(scoring))
    row("Matching them against as many", duration(matching))
    tracemalloc.start()
    review_table(table, Answers(), [StoredDataset(statlog.NAME, STATLOG.names, lambda: STATLOG)])
    row("Peak memory of checking them", f"{tracemalloc.get_traced_memory()[1] >> 20} MB")
    tracemalloc.stop()


def as_xlsx(frame, percentages):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet, percent = book.add_worksheet(), book.add_format({"num_format": "0%"})
        for line, cells in enumerate([frame.columns, *frame.itertuples(index=False)]):
            sheet.write_row(line, 0, cells)
            if percentages:
                sheet.write(line, len(cells), (30 + line % 40) / 100 if line else "LVEF", percent)
    return file.getvalue()


def processor_time():
    """Counts this process and its children, whether they have ended or are waiting for another file."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    waiting = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return time.process_time() + ended.ru_utime + ended.ru_stime + waiting


def mean_processor_times(*works, turns):
    totals = [0.0] * len(works)
    for _ in range(turns):
        for position, work in enumerate(works):
            start = processor_time()
            work()
            totals[position] += processor_time() - start
    return [total / turns for total in totals]


def with_openpyxl(data):
    pd.read_excel(io.BytesIO(data), dtype=str, engine="openpyxl")


def workbook(count, *, percentages=False):
    """Reads it as an upload is read: a small file is first found to be small."""
    data = as_xlsx(made_up(count), percentages)
    small = len(data) <= SMALL_BYTES

    def upload():
        check(data, read_if_small(data)[1] if small else None)

    peer = partial(with_openpyxl, data)
    work = f"Reading and checking an xlsx of {count:,} rows{', with percentages' * percentages}"
    if small:  # the first time, we start a child process, and pandas imports openpyxl
        within(f"{work}, the first", *mean_processor_times(upload, peer, turns=1), times=1.5)
    within(work, *mean_processor_times(upload, peer, turns=50 if small else 2), times=1.5)


def other_workbooks(count):
    """openpyxl reads neither an xls nor an ods, so the peer reads the same table as an xlsx."""
    from tests.unit.tables import samples  # it imports openpyxl, which would spoil the first reading's time

    frame = made_up(count)
    xlsx = as_xlsx(frame, percentages=False)
    for kind, save in {"xls": samples.as_xls, "ods": samples.as_ods}.items():
        data = save(samples.rows_of(frame.to_dict("list")))
        times = mean_processor_times(partial(check, data), partial(with_openpyxl, xlsx), turns=2)
        within(f"Reading and checking an {kind} of {count:,} rows", *times, times=1.5)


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
    workbook(300)
    workbook(50_000)
    workbook(50_000, percentages=True)
    other_workbooks(10_000)
    largest()


if __name__ == "__main__":
    main()
