import random
import struct

from xlwt.CompoundDoc import XlsDoc

from predictor.tables.formats.appearance.compound_file import stream
from tests.unit.tables.samples import saved

END, FREE = 0xFFFFFFFE, 0xFFFFFFFF


def test_a_stream_too_large_for_the_header_to_list_its_links():
    content = random.Random(0).randbytes(8 << 20)
    assert stream(saved(lambda file: XlsDoc().save(file, content)), "workbook").startswith(content)


def small_file(small_links):
    """As LibreOffice keeps a small workbook. The sectors hold links, entries, small links, small sectors."""

    def links(*numbers, size=512):
        return struct.pack(f"<{len(numbers)}I", *numbers).ljust(size, b"\xff")

    def entry(name, first, size):
        return struct.pack("<64sH50xII4x", name.encode("utf-16-le"), 2 * len(name) + 2, first, size)

    header = struct.pack("<30xH16xI8xI4xI4x", 9, 1, 2, END) + links(0, size=436)
    entries = entry("Root Entry", 3, 192) + entry("Workbook", 2, 100) + entry("Workbook", 1, 64) + bytes(128)
    sectors = b"b" * 64 + b"-" * 64 + b"a" * 64
    return header + links(END, END, END, END) + entries + links(*small_links) + sectors.ljust(512)


def test_a_small_stream_is_gathered_from_its_small_sectors():
    assert stream(small_file([END, FREE, 0]), "workbook") == b"a" * 64 + b"b" * 36


def test_links_that_go_round_come_to_an_end():
    assert stream(small_file([END, FREE, 2]), "workbook") == b"a" * 100
