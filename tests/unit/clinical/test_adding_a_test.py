"""Follows the recipes in docs/architecture.md, on a copy of the source where they change it."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.site import ROOT

ASSESS = """
import json
from tests.pathway import answer, bundled, history

scorer, woman = bundled("guideline"), history(52, "female", "atypical_angina", 1)
answers = [answer(scorer, woman | {"echo_strain": result}) for result in (None, False, True)]
print(json.dumps({"answers": answers, "on_form": "echo_strain" in scorer.inputs}))
"""


def test_two_entries_give_a_new_test_its_estimate_and_its_advice(tmp_path):
    shutil.copytree(ROOT / "predictor" / "clinical", tmp_path / "clinical")
    manual = (ROOT / "docs" / "architecture.md").read_text().split("## Adding a test")[1]
    finding, investigation = re.findall(r"```text\n(.*?)```", manual, re.DOTALL)[:2]
    for name, table, entry in (
        ("known", "FINDINGS", finding),
        ("investigations", "INVESTIGATIONS", investigation),
    ):
        module = tmp_path / "clinical" / f"{name}.py"
        module.write_text(module.read_text().replace(f"\n_{table} = (\n", f"\n_{table} = (\n{entry}"))

    use_the_copy = f"import predictor; predictor.__path__.insert(0, {str(tmp_path)!r})\n"
    printed = subprocess.check_output([sys.executable, "-c", use_the_copy + ASSESS], cwd=ROOT)
    found = json.loads(printed)
    before, normal, abnormal = found["answers"]
    odds = [percent / (100 - percent) for percent, *_ in found["answers"]]
    assert (odds[1] / odds[0], odds[2] / odds[0]) == pytest.approx((0.5, 2), rel=0.01)
    assert before[1:4] == normal[1:4] == ["unlikely", "no_test", "none"]
    assert abnormal[1:5] == ["not_excluded", "ct_angiography", "soon", ["abnormal_strain"]]
    assert found["on_form"]


def test_a_changed_rule_is_compiled_afresh_even_if_it_changed_under_a_running_process(tmp_path):
    shutil.copytree(ROOT / "predictor" / "clinical", tmp_path / "clinical")
    program = f"""
import predictor; predictor.__path__.insert(0, {str(tmp_path)!r})
from pathlib import Path
from predictor.clinical import guideline, statlog
module = Path(guideline.__file__)
module.write_text(module.read_text().replace("OLDEST = 30, 80", "OLDEST = 50, 80  # changed"))
from predictor.learning.cohorts import Cohort
print(Cohort.of(statlog.load()).likelihoods().high.min())
"""
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "compiled")}
    old, new = (subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=env) for _ in range(2))
    assert float(new) > float(old)


def test_the_manuals_call_of_a_rule_runs_without_the_compiler():
    manual = (ROOT / "docs" / "architecture.md").read_text().split("## Changing a rule")[1]
    example = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    program = f"{example}\nimport sys; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT).strip() == b"False"
