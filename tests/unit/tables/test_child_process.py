"""The child process that opens workbooks can be killed, and is not left behind by a refused file."""

import contextlib
import os
import signal

import psutil
import pytest

from predictor.tables.formats.files import read_if_small, read_table
from predictor.tables.problems import Refusal
from tests.packed_files import ods_of_repeats
from tests.unit.tables.samples import as_xlsx, cells_of

SMALL = as_xlsx([["age", "sex"], [61, "F"]])


def readers():
    found = set()
    for child in psutil.Process().children():
        with contextlib.suppress(psutil.Error):
            if child.cmdline()[-1:] == ["sheets"]:
                found.add(child)
    return found


def signal_readers(number):
    for reader in readers():
        with contextlib.suppress(psutil.NoSuchProcess):
            reader.send_signal(number)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_reader_does_not_make_a_sound_workbook_damaged(number):
    data = ods_of_repeats(50_000)
    with pytest.raises(ChildProcessError):
        read_table(data, lambda share: signal_readers(number))
    assert len(read_table(data)) == 50_000


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGXCPU])
def test_a_reader_that_crashes_or_runs_out_of_time_refuses_the_file(number):
    with pytest.raises(Refusal):
        read_table(ods_of_repeats(50_000), lambda share: signal_readers(number))


def test_a_reader_that_was_killed_while_idle_is_replaced():
    read_table(SMALL)
    for reader in readers():
        reader.kill()
        with contextlib.suppress(ChildProcessError):  # it had been idle for too long, and was stopped
            os.waitid(os.P_PID, reader.pid, os.WEXITED | os.WNOWAIT)
    assert cells_of(read_table(SMALL)) == {"age": ["61"], "sex": ["F"]}


def test_a_reader_that_read_a_small_workbook_reads_the_next():
    read_if_small(SMALL)
    before = readers()
    assert len(read_table(ods_of_repeats(100_000))) == 100_000
    assert readers() <= before


def test_a_refused_file_leaves_no_reader_behind():
    before = readers()
    with pytest.raises(Refusal):
        read_table(ods_of_repeats(2_000_000))
    assert readers() <= before
