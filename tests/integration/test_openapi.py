import os
import subprocess
import sys
from pathlib import Path

from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema

from predictor.clinical.examples import EXAMPLES
from tests import made_up

# A request that fits the schema may still be refused, say for naming a model that does not exist.
CHECKS = ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
EXAMPLES_EACH = "25" if os.environ.get("CI") == "true" else "5"


def test_the_schema_is_valid_and_nothing_in_it_is_guessed():
    GENERATOR_STATS.reset()
    validate_schema(SchemaGenerator().get_schema(public=True))
    assert not GENERATOR_STATS


def test_schemathesis_finds_no_server_error_and_no_mismatch(site):
    client = site.client("admin")
    prediction = client.post("predictions/", json={"findings": EXAMPLES["Exertional angina"]}).json()
    file = {"file": ("hospital.csv", made_up.as_csv(made_up.hospital(60)))}
    dataset, batch = (client.post(path, files=file).json() for path in ("datasets/", "batches/"))
    run = client.post("training-runs/", json={"dataset": 1}).json()
    known = {"predictions": prediction, "datasets": dataset, "batches": batch, "training-runs": run}
    # Real ids, so that the answers are checked too and not only the 404s.
    config = '[parameters]\n"path.name" = "coronary"\n"path.number" = 1\n' + "".join(
        f'[[operations]]\ninclude-path-regex = "/{path}/.id"\nparameters = {{ "path.id" = {row["id"]!r} }}\n'
        for path, row in known.items()
    )
    (site.folder / "schemathesis.toml").write_text(config)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{site.url}/api/v1/schema/", *CHECKS]
    command += ["--header", f"Authorization: Bearer {site.token('admin')}"]
    command += ["--seed", "1", "--max-examples", EXAMPLES_EACH, "--phases", "examples,coverage,fuzzing"]
    command += ["--suppress-health-check", "all"]
    done = subprocess.run(
        command,
        cwd=site.folder,
        env=site.env | {"no_proxy": "*"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout
