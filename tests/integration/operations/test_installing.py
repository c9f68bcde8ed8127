"""The product as it is installed outside a checkout, with only the libraries that it declares."""

import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.drills import ended, sign_in, start_run
from tests.integration.pages.reading import ANGINA, Page
from tests.site import PASSWORD, ROOT, Site

UV = shutil.which("uv", path=Path(sys.executable).parent)
pytestmark = [
    pytest.mark.one_database,
    pytest.mark.skipif(not UV, reason="needs uv, which `make setup` installs"),
]


def uv(*arguments):
    done = subprocess.run([UV, *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--wheel", "--out-dir", folder)
    return next(folder.glob("*.whl"))


@pytest.fixture
def program(wheel, tmp_path_factory):
    """The command, from the wheel, with its libraries at the locked versions."""
    folder = tmp_path_factory.mktemp("installed")
    locked = folder / "locked.txt"
    locked.write_text(uv("export", "--frozen", "--no-hashes", "--no-emit-project"))
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", "--constraint", locked, "--no-compile-bytecode", wheel)
    lend_bytecode(next(folder.glob("venv/lib/*/site-packages")))
    return folder / "venv" / "bin" / "heartdss"


def lend_bytecode(libraries):
    """This environment's, which saves compiling them all again. Python ignores any that does not fit."""
    ours = Path(sysconfig.get_path("purelib"))
    for package in {source.parent for source in libraries.rglob("*.py")}:
        (package / "__pycache__").mkdir(exist_ok=True)
        for compiled in (ours / package.relative_to(libraries)).glob("__pycache__/*.pyc"):
            with suppress(FileExistsError):
                (package / "__pycache__" / compiled.name).symlink_to(compiled)


def test_the_wheel_holds_only_the_two_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0] for name in archive.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"heartdss", "predictor"}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_an_install_from_git_holds_every_committed_file_of_the_product(tmp_path):
    options = ["--python", sys.executable, "--no-deps", "--no-compile-bytecode"]
    uv("pip", "install", *options, "--target", tmp_path, f"git+{ROOT.as_uri()}")
    for folder, place in {
        "heartdss": "",
        "predictor": "",
        "templates": "heartdss",
        "static": "heartdss",
    }.items():
        listed = subprocess.check_output(
            ["git", "ls-tree", "-r", "--name-only", "HEAD", folder], cwd=ROOT, text=True
        )
        assert listed
        assert [name for name in listed.splitlines() if not (tmp_path / place / name).is_file()] == []


def test_once_installed_it_gives_a_diagnosis_on_a_styled_page(program, tmp_path):
    with closing(Site(tmp_path, {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""}, [program])) as site:
        site.env["NUMBA_CACHE_DIR"] = str(tmp_path / "compiled")
        site.start().add_user("ward", "clinician", PASSWORD)
        browser = site.browser(follow_redirects=True)
        sign_in(browser, "ward")
        result = browser.post("/", data=Page(browser.get("/")).values | ANGINA)
        assert result.url.path.startswith("/assessments/"), result.text
        api = site.client("admin")
        assert api.get("predictions/").json()["results"][0]["headline"] in Page(result).text
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', result.text)
        assert any(asset.endswith(".css") for asset in assets)
        assert {browser.get(asset).status_code for asset in assets} == {200}
        assert ended(api, start_run(api))["status"] == "succeeded"
