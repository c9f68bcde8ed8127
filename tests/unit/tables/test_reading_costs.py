"""A few packed bytes, or a large file of junk, cost little."""

import base64
import io
import os
import tracemalloc

import pytest

from predictor.tables.formats.files import read_if_small, read_table, screen
from predictor.tables.problems import Refusal
from tests.packed_files import ods_of_repeats, xlsx_sharing_a_reference


def peak_memory(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_few_bytes_that_unpack_to_much_are_not_small():
    small, table = read_if_small(ods_of_repeats(100))
    assert (small, len(table)) == (True, 100)
    assert read_if_small(ods_of_repeats(900_000)) == (False, None)
    assert read_if_small(xlsx_sharing_a_reference(10_000, 30_000)) == (False, None)


def test_a_long_cell_that_rows_share_is_cut_short():
    data = xlsx_sharing_a_reference(3_000, 30_000)
    assert peak_memory(lambda: read_table(data)) < 30 << 20
    assert len(read_table(data).columns[0].cell(0)) == 1_000


def test_an_ods_of_too_many_rows_is_refused_before_they_are_read():
    with pytest.raises(Refusal, match="too many rows"):
        read_table(ods_of_repeats(2_000_000), lambda share: pytest.fail("A row was read."))


JUNK = {
    "not a table": lambda: os.urandom(1 << 22),
    "line is too long": lambda: b"x" * (1 << 22),
    "only one column": lambda: base64.encodebytes(os.urandom(1 << 21)),
    "This row has": lambda: b"a,b,c\n" + b"1,2,3,4,5\n1\n" * 400_000,
    "may be damaged": lambda: b"PK\x03\x04",
}


@pytest.mark.parametrize("cause", JUNK)
def test_junk_is_refused_by_its_start(tmp_path, cause):
    with (tmp_path / "junk").open("w+b") as file:
        file.write(JUNK[cause]())
        file.truncate(190 << 20)

        def refuse():
            with pytest.raises(Refusal, match=cause):
                screen(file)

        assert peak_memory(refuse) < 40 << 20


@pytest.mark.parametrize("padding", [0, 40, 44, 48])
def test_a_large_table_passes_the_screen_wherever_its_start_ends(padding):
    row = f'61,"Süd,\n{"upstairs" * 5}"\n'.encode()
    file = io.BytesIO(b"age" + b" " * padding + b",ward\n" + row * 45_000)
    screen(file)
    assert file.tell() == 0
