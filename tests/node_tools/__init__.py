"""Runs independent software from npm. It is installed from the lock file on first use."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

HERE = Path(__file__).parent


def install():
    if not (npm := shutil.which("npm")):
        pytest.skip("needs Node.js and npm")
    installed = HERE / "node_modules" / ".package-lock.json"
    with FileLock(HERE / "install.lock"):  # several test processes may get here at once
        if not installed.exists() or installed.stat().st_mtime < (HERE / "package-lock.json").stat().st_mtime:
            subprocess.run([npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=HERE, check=True)


def fhir_errors(resources):
    """For each resource, the errors that each of two FHIR validators finds."""
    install()
    printed = subprocess.check_output(
        ["node", "validate.mjs"], input=json.dumps(resources).encode(), cwd=HERE
    )
    return json.loads(printed)


@contextmanager
def serving(script, settings=None):
    """Starts a server on loopback, and gives its address. It stops when its standard input closes."""
    install()
    command = ["node", script, json.dumps(settings)]
    with subprocess.Popen(
        command, cwd=HERE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:
        yield next(line.strip() for line in node.stdout if line.startswith("http://"))
