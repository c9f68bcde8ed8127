"""The XML files within an xlsx or an ods."""

import re
import zipfile
from xml.etree.ElementTree import Element, fromstring

_ATTRIBUTE = re.compile(r"""\s([\w:-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_LARGEST_TREE = 1 << 25  # bytes. Excel's most styles take half of that


def read(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than the archive's directory says, which has been checked against the limit."""
    with archive.open(name) as part:
        return part.read(archive.getinfo(name).file_size)


def tree(archive: zipfile.ZipFile, name: str) -> Element:
    xml = read(archive, name)
    if len(xml) > _LARGEST_TREE or b"<!ENTITY" in xml.replace(b"\0", b""):
        raise ValueError(f"{name} is not as a spreadsheet writes it")
    return fromstring(xml)


def attributes(tag: bytes) -> dict[str, str]:
    """As they are written, with any escapes."""
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag.decode())}
