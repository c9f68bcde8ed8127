"""docker-compose.yml, and its own commands run as local processes."""

import os
import re
import shutil
import subprocess

import pytest
import yaml

from tests.drills import PATIENT, ended, start_run, worker_processes
from tests.servers import Redis, shared_postgres, wait_until
from tests.site import ROOT

pytestmark = pytest.mark.one_database

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_compose_accepts_the_file_but_not_without_a_password(tmp_path):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)  # away from a developer's own .env

    def config(password):
        env = os.environ | {"POSTGRES_PASSWORD": password}
        return subprocess.run(
            [*compose, "config", "-q"], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    assert (accepted := config("made up")).returncode == 0, accepted.stderr
    assert (refused := config("")).returncode != 0
    assert "POSTGRES_PASSWORD" in refused.stderr


def test_every_setting_is_in_the_manual_and_is_passed_on_by_compose():
    def named(*files):
        return {name for file in files for name in re.findall(r"HEARTDSS_[A-Z_]*[A-Z]\b", file.read_text())}

    read = named(ROOT / "heartdss" / "settings.py")
    assert read <= named(*ROOT.glob("docs/*.md"))
    assert read - {"HEARTDSS_DATA_DIR"} <= set(SERVICES["web"]["environment"])  # the image fixes that one


def test_only_the_web_port_is_published_and_all_that_keeps_running_is_checked():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["web"]
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["prepare"]


def test_the_services_own_commands_make_a_working_site_with_two_workers(new_site, request):
    redis = Redis().start()
    request.addfinalizer(redis.remove)
    unset = {name: "" for name, value in SERVICES["web"]["environment"].items() if value.endswith(":-}")}
    site = new_site(start=False, **unset, DATABASE_URL=shared_postgres().new_database(), REDIS_URL=redis.url)

    def local(words, name):
        """What stands for a container's own port, address and /tmp."""
        for theirs, ours in (
            ("8000", site.port),
            ("0.0.0.0", "127.0.0.1"),
            ("/tmp/", f"{site.folder}/{name}-"),
        ):
            words = [word.replace(theirs, str(ours)) for word in words]
        return words

    def healthy(name):
        kind, *check = local(SERVICES[name]["healthcheck"]["test"], name)
        command = ["sh", "-c", *check] if kind == "CMD-SHELL" else [site.program[0], *check[1:]]
        return subprocess.run(command, env=site.env | {"no_proxy": "*"}, capture_output=True).returncode == 0

    names = ("web", "worker", "worker", "sweeper")
    assert not any(map(healthy, names))
    site.command(*SERVICES["prepare"]["command"][1:])
    for name in names:
        site.spawn(*local(SERVICES[name]["command"], name)[1:])
    wait_until(lambda: all(map(healthy, names)), explain=lambda: site.log)
    worker_processes(site, 2)

    api = site.client("admin")
    assert ended(api, start_run(api))["version"] == 2
    assert api.post("predictions/", json=PATIENT).status_code == 201
    assert "database" not in site.log  # no service but `prepare` had anything to create
    assert not list(site.data_dir.glob("*.sqlite3"))
