"""The public data files that tests and benchmarks read. They are not part of the repository."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("HEARTDSS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


def real_file(name):
    path = FOLDER / name
    if not path.exists():
        pytest.skip(f"needs the public data file {name}; set HEARTDSS_TEST_DATA to its folder")
    return path
