"""A stream of a compound file (MS-CFB), which is what an xls is kept in.

This runs in the server, and a damaged file of a few kilobytes can hang either library for the format:
- xlrd 2.0.2 (`CompDoc._get_stream`) follows a loop in the links of a stream under 4 kB until memory runs out.
- olefile 0.47 (`OleFileIO.loadfat`) follows a loop in the list of link sectors as many times as the header
  claims, which may be millions, and copies all the links so far for each sector.
Here, no chain is followed further than the file is long.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence

_LAST_SECTOR = 0xFFFFFFFA  # greater numbers end a chain
_SMALL_STREAM = 4096  # bytes. Smaller ones share the root's stream, in sectors of their own
_SMALL_SECTOR = 64
_ENTRY = struct.Struct("<64sH50xII4x")  # of the directory: a name, its length, the first sector, the size


def stream(data: bytes, *names: str) -> bytes:
    """The first that there is of these streams, whose names are in lower case."""
    (shift,) = struct.unpack_from("<H", data, 30)
    size = {9: 512, 12: 4096}[shift]
    directory, small_links, more = struct.unpack_from("<I8xI4xI", data, 48)
    body = memoryview(data)[size:]
    most = len(data) // size
    needed = most // (size // 4) + 1  # sectors, to hold a link for each
    link_sectors = list(_numbers(data[76:512]))
    while more <= _LAST_SECTOR and len(link_sectors) < needed:
        *listed, more = _numbers(_joined(body, size, [more]))
        link_sectors += listed
    links = _numbers(_joined(body, size, (each for each in link_sectors[:needed] if each <= _LAST_SECTOR)))

    def from_sector(first: int) -> bytes:
        return _joined(body, size, _chain(links, first, most))

    root, *entries = _ENTRY.iter_unpack(from_sector(directory))
    entries.reverse()  # the first of a name counts, as in calamine. A later one is an embedded object's
    named = {
        name[: length - 2].decode("utf-16-le", "replace").casefold(): at for name, length, *at in entries
    }
    first, length = named[next(name for name in names if name in named)]
    if length >= _SMALL_STREAM:
        return from_sector(first)[:length]
    sectors = _chain(_numbers(from_sector(small_links)), first, _SMALL_STREAM // _SMALL_SECTOR)
    return _joined(memoryview(from_sector(root[2])), _SMALL_SECTOR, sectors)[:length]


def _chain(links: Sequence[int], sector: int, most: int) -> Iterator[int]:
    for _ in range(most):
        if sector >= len(links):
            return
        yield sector
        sector = links[sector]


def _joined(body: memoryview, size: int, sectors: Iterable[int]) -> bytes:
    return b"".join(body[sector * size : (sector + 1) * size] for sector in sectors)


def _numbers(data: bytes) -> Sequence[int]:
    return struct.unpack_from(f"<{len(data) // 4}I", data)
