"""Marks the rules that are also compiled, so that they can be applied to many patients at once.

Each rule is an ordinary Python function of one patient, and can be called as one. learning/compiled_rules.py
has Numba compile the same functions. So a marked function may use only numbers, tuples, records and arrays
that it is given, and may call only other marked functions. numbering.py gives it numbers in place of names.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

RULES: list[Callable[..., object]] = []


def compilable(function: Function) -> Function:
    RULES.append(function)
    return function


def source_digest() -> str:
    """Returns a digest of this package's source, as it now stands on disk."""
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]


FIRST_DIGEST = source_digest()  # the package imports this module before any rule
