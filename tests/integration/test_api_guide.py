import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests import made_up
from tests.site import ROOT

GUIDE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("language", "program"), [("sh", ["sh", "-e"]), ("python", [sys.executable])])
def test_the_guides_examples_run(site, language, program):
    examples = re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
    assert len(examples) > 1
    (site.folder / "hospital.csv").write_bytes(made_up.as_csv(made_up.hospital()))
    env = site.env | {
        "HEARTDSS_URL": site.url,
        "HEARTDSS_TOKEN": site.token("admin"),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "no_proxy": "*",
    }
    done = subprocess.run(
        program,
        input="\n".join(examples),
        env=env,
        cwd=site.folder,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
