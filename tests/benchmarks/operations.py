"""What an assessment waits during slow downloads, a backup and an erasure, on a large SQLite site."""

import http.client
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import UUID

from tests import made_up
from tests.benchmarks import load, timing
from tests.benchmarks.wide import signed_in
from tests.drills import count, query

WORK_UPS, AT_A_TIME = 100_000, 500
AUDIT_EVENTS = 1_000_000
LIST_ONE_IN, ROWS_IN_A_LIST = 20, 25
DATABASE_BYTES = 1.4e9
DOWNLOADS, BYTES_A_SECOND, DOWNLOAD_SECONDS = 8, 128_000, 45
LONGEST_WAIT, LONGEST_SEARCH = 1, 0.3  # seconds


def fill():
    """Runs in a process that has the site's settings."""
    import django

    django.setup()
    from django.conf import settings
    from django.db import transaction

    from predictor.models import Blob
    from predictor.services import audit, storage
    from predictor.services.accounts import accounts
    from tests import work_ups
    from tests.integration.evaluation.patients import assess

    user = accounts.add_user(user=None, username="filler", role="clinician", password=None)
    real = assess(user, made_up.hospital(AT_A_TIME), outcome=lambda _: None)
    keys = [str(copy.pk) for _ in range(WORK_UPS // AT_A_TIME - 1) for copy in work_ups.copy(real)]
    chance = random.Random(0)
    with transaction.atomic():
        for number in range(AUDIT_EVENTS):
            if number % LIST_ONE_IN:
                audit.record(user, audit.Action.VIEWED, chance.choice(keys))
            else:
                audit.record(user, audit.Action.LISTED, " ".join(chance.sample(keys, ROWS_IN_A_LIST)))
    storage.purge_deleted_rows()
    while settings.DATABASE_FILE.stat().st_size < DATABASE_BYTES:
        with transaction.atomic():
            Blob.objects.create(content=os.urandom(2**24).hex().encode())
    storage.purge_deleted_rows()


def longest_wait(site, work):
    """Returns the longest time that an assessment took, of twenty a second, while the work was done."""
    bodies, times = load.patients(1), []
    with ThreadPoolExecutor(1) as pool:
        doing = pool.submit(work)
        while not doing.done():
            times += load.post_times(site, "predictions/", bodies)
            time.sleep(0.05)
        doing.result()
    return max(times)


def download_slowly(site):
    def download(_):
        with closing(http.client.HTTPConnection("127.0.0.1", site.port, timeout=120)) as client:
            headers = {"Authorization": f"Bearer {site.token('admin')}"}
            client.request("GET", "/api/v1/predictions/export/", headers=headers)
            response = client.getresponse()
            for _ in range(DOWNLOAD_SECONDS):
                assert len(response.read(BYTES_A_SECOND)) == BYTES_A_SECOND
                time.sleep(1)

    with ThreadPoolExecutor(DOWNLOADS) as pool:
        list(pool.map(download, range(DOWNLOADS)))


def score_batch(client, content):
    batch = client.post("batches/", files={"file": ("large.csv", content)}).json()["id"]
    load.finished(client, f"batches/{batch}/")


def main():
    large_file = made_up.as_csv(made_up.hospital(700_000))
    with load.empty_site() as site:
        env = site.prepared().env | {"DJANGO_SETTINGS_MODULE": "heartdss.settings"}
        subprocess.run([sys.executable, "-c", f"from {__name__} import fill; fill()"], env=env, check=True)
        site.env["HEARTDSS_WEB_PROCESSES"] = "1"  # so that the downloads and the assessments share a process
        browser, admin = signed_in(site.start()), site.client("admin")
        load.post_times(site, "predictions/", load.patients(20))
        size = (site.data_dir / "heartdss.sqlite3").stat().st_size / 1e9
        print(f"With {WORK_UPS:,} work-ups and {count(site, 'auditevent'):,} audit events, in {size:.1f} GB:")

        ((key,),) = query(site, "SELECT id FROM predictor_workup ORDER BY id LIMIT 1")
        key = UUID(key)
        (taken,) = timing.medians(lambda: browser.get(f"/admin/audit/?work_up={key}").raise_for_status())
        timing.row(
            "Who saw this patient",
            timing.duration(taken),
            f"under {LONGEST_SEARCH} s",
            taken < LONGEST_SEARCH,
        )
        for during, work in {
            f"{DOWNLOADS} exports read at 128 kB/s": lambda: download_slowly(site),
            "a backup": lambda: site.command("backup", "site.zip"),
        }.items():
            waited = longest_wait(site, work)
            row = f"The slowest assessment during {during}"
            timing.row(row, timing.duration(waited), f"under {LONGEST_WAIT} s", waited < LONGEST_WAIT)
        for during, work in {
            "an erasure": lambda: admin.delete(f"predictions/{key}/").raise_for_status(),
            "a batch of 700,000 rows": lambda: score_batch(admin, large_file),
        }.items():
            timing.row(f"The slowest assessment during {during}", timing.duration(longest_wait(site, work)))
