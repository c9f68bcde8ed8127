"""Every command, page and endpoint on a real site: first new, then with much stored."""

import itertools
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager

from tests import made_up
from tests.benchmarks import load, timing
from tests.site import PASSWORD

ASSESSMENTS = 100_000
CASES = 700_000

COPY_ASSESSMENTS = f"""
import django
from datetime import timedelta
django.setup()
from predictor.models import AuditEvent, Prediction
from tests import work_ups
real = list(Prediction.objects.prefetch_related("version"))
for start in range(0, {ASSESSMENTS}, len(real)):
    for each in real:
        each.created_at -= timedelta(days=2)
    copies = work_ups.copy(
        real,
        reference=lambda at: f"P-{{start + at}}",
        outcome=lambda at: None if at % 5 else ("absent", "present")[at % 2],
    )
    AuditEvent.objects.bulk_create(AuditEvent(action="assessed", subject=each.id) for each in copies)
"""


@contextmanager
def timed(work):
    start = time.perf_counter()
    yield
    timing.row(work, timing.duration(time.perf_counter() - start))


def repeated(work, request):
    timing.row(work, timing.duration(*timing.medians(lambda: request().raise_for_status(), seconds=0.3)))


def signed_in(site):
    site.add_user("ward", "admin", PASSWORD)
    browser = site.browser(follow_redirects=True)
    browser.get("/sign-in/")
    with timed("Sign in (hashing the password is slow by design)"):
        submit(browser, "/sign-in/", username="ward", password=PASSWORD)
    return browser


def submit(browser, path, **fields):
    return browser.post(path, data=fields | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})


def new_patterns(site, model, size):
    """Each of these is the first patient with that pattern of missing findings."""
    patient = load.patients(1)[0]["findings"]
    names = [each["name"] for each in site.client("admin").get(f"models/{model}/").json()["findings"]]
    gaps = itertools.islice(itertools.combinations(names, 3), 0, 60, 2)
    bodies = [{"model": model, "findings": patient | dict.fromkeys(gap)} for gap in gaps]
    times = load.post_times(site, "predictions/", bodies)
    figure = f"{timing.duration(statistics.median(times))}, at worst {timing.duration(max(times))}"
    timing.row(f"POST predictions/ with a new pattern, {size}", figure, "under 50 ms", max(times) < 0.05)


def commands(site):
    for rows in (10, 100_000):
        (site.folder / "file.csv").write_bytes(made_up.as_csv(made_up.hospital(rows)))
        for command in ("predict", "inspect_dataset"):
            with timed(f"heartdss {command}, {rows:,} rows"):
                site.command(command, "file.csv")
    for command in ("--help", "add_user timed --role clinician --no-password", "create_token timed"):
        with timed(f"heartdss {command.split()[0]}"):
            site.command(*command.split())


def addresses(site, browser):
    api = site.client("admin")
    key = api.get("predictions/").json()["results"][0]["id"]
    version = "models/coronary/versions/1/"
    pages = ["", "assessments/", "assessments/?page=2000", "assessments/?diagnosis=likely", "batches/"]
    pages += [f"assessments/{key}/{part}" for part in ("", "cases/", "amend/")]
    pages += [version, f"admin/{version}", f"admin/{version}monitoring/", "admin/", "healthz"]
    pages += [f"admin/{part}/" for part in ("datasets", "datasets/2", "runs", "runs/new", "runs/1", "models")]
    pages += ["admin/users/", "admin/audit/", "admin/audit/export/"]
    for path in pages:
        repeated(f"Page /{path}".replace(key, "ID"), lambda path=path: browser.get(f"/{path}"))
    with timed("A chart, the first time that it is drawn"):
        browser.get(f"/{version}roc.svg").raise_for_status()
    paths = ["predictions/", f"predictions/{key}/", "models/", version, f"{version}monitoring/", "schema/"]
    for path in [*paths, "datasets/", "training-runs/"]:
        repeated(f"GET {path}".replace(key, "ID"), lambda path=path: api.get(path))
    repeated(
        "POST predictions/search/", lambda: api.post("predictions/search/", json={"reference": "p-7777"})
    )
    batch = {"patients": [body["findings"] for body in load.patients(10_000)]}
    repeated("POST predictions/batch/, 10,000 patients", lambda: api.post("predictions/batch/", json=batch))
    with timed("POST models/coronary/confirmed-cases/"):
        api.post("models/coronary/confirmed-cases/").raise_for_status()


def large_model(site):
    api, content = site.client("admin"), made_up.as_csv(made_up.hospital(CASES, seed=7))
    with timed(f"Upload, review and confirm {CASES:,} rows"):
        dataset = load.add_dataset(api, content)
    with timed("Train on them, through the worker"):
        run = api.post("training-runs/", json={"dataset": dataset, "model": "large"}).json()
        load.finished(api, f"training-runs/{run['id']}/")
    time.sleep(5)  # while the admin looks at its figures
    with timed("Make that version live"):
        api.post("models/large/versions/1/activate/", json={"reason": "Made-up data"}).raise_for_status()
    bodies = [body | {"model": "large"} for body in load.patients()]
    with timed("The first prediction after that"):
        load.post_times(site, "predictions/", bodies[:1])
    load.post_times(site, "predictions/", bodies[:100], clients=8)
    median = load.median_post(site, "predictions/", bodies)
    timing.row(f"POST predictions/, {CASES:,} cases", timing.duration(median))
    new_patterns(site, "large", f"{CASES:,} cases")


def main():
    with load.empty_site() as site:
        site.env["NUMBA_CACHE_DIR"] = str(site.folder / "compiled")
        with timed("First start, with nothing compiled"):
            site.start()
        site.token("clinician")
        site.stop()
        with timed("Restart"):
            site.start()
        with timed("The first prediction after it"):
            load.post_times(site, "predictions/", load.patients(1))
        new_patterns(site, "coronary", "270 cases")
        api = site.client("admin")
        with timed("Retrain the bundled dataset, through the worker"):
            load.finished(
                api, f"training-runs/{api.post('training-runs/', json={'dataset': 1}).json()['id']}/"
            )
        commands(site)
        load.post_times(site, "predictions/", load.patients())
        large_model(site)

        print(f"With those cases and {ASSESSMENTS:,} assessments stored:")
        env = site.env | {"DJANGO_SETTINGS_MODULE": "heartdss.settings"}
        subprocess.run([sys.executable, "-c", COPY_ASSESSMENTS], env=env, check=True)
        addresses(site, signed_in(site))
        with timed("heartdss backup"):
            site.command("backup", "site.backup")
        with load.empty_site() as other, timed("heartdss restore"):
            other.command("restore", site.folder / "site.backup")
