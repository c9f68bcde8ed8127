"""Two independent FHIR validators from npm, which are installed from the lock file on first use."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def errors(resources):
    """For each resource, each validator's errors."""
    if not (npm := shutil.which("npm")):
        pytest.skip("needs Node.js and npm")
    installed = HERE / "node_modules" / ".package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < (HERE / "package-lock.json").stat().st_mtime:
        subprocess.run([npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=HERE, check=True)
    printed = subprocess.check_output(
        ["node", "validate.mjs"], input=json.dumps(resources).encode(), cwd=HERE
    )
    return json.loads(printed)
