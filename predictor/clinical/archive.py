"""Stores cases and models as a NumPy archive of arrays, with a JSON header and a format number.

Nothing is pickled, because pickles break between library versions and loading one runs code.
"""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


class Unreadable(Exception):
    """The stored bytes are damaged, or a newer release wrote them."""


def pack(format_number: int, header: Mapping[str, object], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    text = json.dumps({**header, "format": format_number, "arrays": list(arrays)}, allow_nan=False)
    stored = io.BytesIO()
    np.savez(stored, allow_pickle=False, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return stored.getvalue()


def unpack(stored: bytes, newest_format: int) -> tuple[dict[str, Any], Arrays]:
    try:
        # Reading each member of the zip file whole checks its CRC, and the header's list that none is lost.
        with zipfile.ZipFile(io.BytesIO(stored)) as members:

            def array(name: str) -> NDArray[Any]:
                return np.load(io.BytesIO(members.read(f"{name}.npy")), allow_pickle=False)

            header = json.loads(array("header").tobytes())
            arrays = {name: array(name) for name in header.pop("arrays")}
        format_number = header["format"]
    except Exception as error:  # damage surfaces as any of a dozen types, from zipfile, NumPy or json
        raise Unreadable("Its stored copy is damaged.") from error
    if format_number > newest_format:
        raise Unreadable(
            f"It is stored in format {format_number}, and this release reads up to format {newest_format}."
        )
    return header, arrays
