"""`heartdss serve`, from an empty folder to Ctrl-C."""

import os
import pkgutil
import re
import signal
import socket
import stat
import sys
from contextlib import closing

import psutil
import pytest

from heartdss.cli import HELP
from heartdss.runtime.management import commands as process_commands
from predictor.management import commands
from tests import servers
from tests.drills import PATIENT, count, query, web_processes, worker_processes
from tests.servers import wait_until
from tests.site import Site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Started in a folder that does not exist yet."""
    with closing(Site(tmp_path_factory.mktemp("site"))) as site:
        yield site.start()


def one_line(done):
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    return line


def test_a_first_start_needs_nothing_and_has_no_default_password(site):
    assert f"HeartDSS is at {site.url}/" in site.log
    assert count(site, "user") == 0
    assert site.browser().get(site.set_up_link).status_code == 200
    assert site.health().json().items() >= {"status": "ok", "database": "ok", "model": "ok"}.items()
    assert site.client("clinician").post("predictions/", json=PATIENT).json()["model"]["version"] == 1


def test_it_listens_on_loopback_and_its_worker_gives_way_to_the_web_server(site):
    (web,), (worker,) = web_processes(site), worker_processes(site)
    assert {each.laddr.ip for each in web.net_connections() if each.status == "LISTEN"} == {"127.0.0.1"}
    assert worker.nice() > web.nice()
    assert site.health().json()["workers"] == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_its_processes_are_forks_of_the_launcher_which_never_loads_what_training_needs(site):
    (web,), (worker,) = web_processes(site), worker_processes(site)
    launcher = psutil.Process(site.server.pid)
    assert web.ppid() == worker.ppid() == launcher.pid
    assert web.cmdline() == worker.cmdline() == launcher.cmdline()
    libraries = {part for each in launcher.memory_maps() for part in each.path.split("/")}
    assert "llvmlite" in libraries
    assert not libraries & {"sklearn", "pandas", "matplotlib"}


def test_a_worker_and_a_sweeper_that_are_forked_later_inherit_no_listener_or_handler(site):
    (web,), launcher = web_processes(site), psutil.Process(site.server.pid)

    def companions():
        return set(launcher.children()) - {web}

    first = companions()
    for process in first:
        process.kill()  # together, so that both are replaced at once
    wait_until(lambda: len(companions() - first) == 2, explain=lambda: site.log)
    worker_processes(site)
    assert web_processes(site) == [web]
    second = companions() - first
    for process in second:
        process.terminate()
    wait_until(lambda: len(companions() - first - second) == 2, 20, lambda: site.log)
    assert "Warning" not in site.log  # as Python gives for a fork beside threads


def test_only_its_owner_can_read_the_data_folder_or_anything_in_it(site):
    modes = {
        path.name: stat.S_IMODE(path.stat().st_mode) for path in [site.data_dir, *site.data_dir.iterdir()]
    }
    assert "secret_key" in modes
    assert {name: mode for name, mode in modes.items() if mode & 0o077} == {}


def test_a_second_site_cannot_share_the_port(site, new_site):
    second = new_site(start=False)
    assert "Address already in use" in one_line(second.command("serve", "--port", site.port, check=False))
    assert not second.data_dir.exists()


def test_ctrl_c_leaves_no_process_and_a_restart_keeps_the_secret_and_the_model(site):
    link, api = site.set_up_link, site.client("clinician")
    api.get("models/").raise_for_status()  # which leaves a connection open
    worker_processes(site)
    before = site.server.log
    os.killpg(site.server.pid, signal.SIGINT)
    assert site.server.process.wait(60) == 0
    wait_until(lambda: not site.server.family(), 10, site.server.family)
    assert site.server.log == before

    site.start()
    assert "Training" not in site.server.log
    assert site.browser().get(link).status_code == 200
    assert count(site, "version") == 1

    site.add_user("chief", "admin")
    site.server.process.terminate()
    wait_until(lambda: not site.server.family(), 60, site.server.family)
    assert "/set-up/" not in site.start().server.log


def test_another_host_can_be_reached_by_its_own_name(new_site):
    site = new_site(start=False).prepared()
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.2", 0))
        except OSError:
            pytest.skip("needs the whole loopback range")
    site.url = f"http://127.0.0.2:{site.port}"
    site.start("web", "--host", "127.0.0.2")
    assert site.set_up_link.startswith(site.url)
    assert site.browser().get(site.set_up_link).status_code == 200
    stranger = site.browser().get("/sign-in/", headers={"Host": "elsewhere.example"})
    assert (stranger.status_code, "HEARTDSS_HOSTS" in stranger.text) == (400, True)


def test_commands_that_prepare_one_site_at_once_make_one_model(new_site):
    site = new_site(start=False)
    site.env["HEARTDSS_DATA_DIR"] = str(folder := site.folder / "Ward 7? 100% #é")
    folder.mkdir(mode=0o755)
    site.data_dir = folder
    racing = [site.spawn("add_user", f"user{n}", "--role", "admin", "--no-password") for n in range(3)]
    assert [each.process.wait(300) for each in racing] == [0, 0, 0], site.log
    assert (count(site, "version"), count(site, "user"), site.log.count("Training")) == (1, 3, 1)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700

    query(
        site,
        "INSERT INTO django_migrations (app, name, applied) VALUES ('predictor', '9999_x', '2040-01-01')",
    )
    assert "newer release" in one_line(site.command("prepare", check=False))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("HEARTDSS_DATA_DIR", f"{__file__}/data", "Cannot write to the data folder"),
        (
            "DATABASE_URL",
            f"postgres://ward:hunter2@127.0.0.1:{servers.free_port()}/x",
            "Cannot use the database",
        ),
        ("DATABASE_URL", "mysql://ward:hunter2@127.0.0.1/x", "DATABASE_URL must"),
        ("REDIS_URL", "127.0.0.1:6379", "REDIS_URL must"),
        ("HEARTDSS_IDLE_MINUTES", "nan", "HEARTDSS_IDLE_MINUTES must"),
        ("HEARTDSS_THREADS", "two", "HEARTDSS_THREADS must"),
        ("HEARTDSS_TIME_ZONE", "London", "HEARTDSS_TIME_ZONE must"),
        ("HEARTDSS_URL", "https://hospital.example/heart/", "HEARTDSS_URL must have no path"),
        ("HEARTDSS_KEEP_YEARS", "0", "HEARTDSS_KEEP_YEARS must"),
    ],
    ids=["folder", "database", "scheme", "redis", "minutes", "threads", "zone", "path", "years"],
)
def test_a_wrong_setting_is_explained_in_one_line(new_site, name, value, message):
    site = new_site(start=False, **{name: value})
    line = one_line(site.command("serve", "--port", site.port, check=False))
    assert message in line
    assert "hunter2" not in line


def test_an_account_with_no_home_keeps_its_compiled_kernels_in_the_data_folder(new_site):
    site = new_site(start=False, HOME=os.devnull, XDG_CACHE_HOME="")
    site.env = {name: value for name, value in site.env.items() if not name.startswith(("NUMBA_", "MPL"))}
    load = "import predictor.learning.kernel.search, numba; print(numba.config.CACHE_DIR)"
    assert site.command("shell", "--no-imports", "-c", load).stdout.startswith(str(site.data_dir))
    assert stat.S_IMODE(site.data_dir.stat().st_mode) == 0o700


def test_help_lists_the_products_commands_and_no_others(new_site):
    site = new_site(start=False)
    assert site.command("--help").stdout == HELP
    assert set(re.findall(r"^  (\w+)", HELP, re.M)) == {
        each.name for each in pkgutil.iter_modules([*commands.__path__, *process_commands.__path__])
    }
    assert not site.data_dir.exists()
