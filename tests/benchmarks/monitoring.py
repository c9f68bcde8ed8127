"""The overview, monitoring and the report, on a site that has been in use for two years."""

import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import timedelta

from tests import made_up
from tests.benchmarks import timing
from tests.benchmarks.wide import signed_in
from tests.site import Site

WORK_UPS, AT_A_TIME, DAYS = 250_000, 500, 730
CONFIRMED_ONE_IN = 5
LONGEST = 0.3  # seconds


def fill():
    """Runs in a process that has the site's settings."""
    import django

    django.setup()
    from django.utils import timezone

    from predictor.models import Version
    from predictor.services.accounts import accounts
    from tests import work_ups
    from tests.integration.evaluation.patients import assess

    table = made_up.hospital(AT_A_TIME)
    user = accounts.add_user(user=None, username="filler", role="clinician", password=None)
    real, outcomes = assess(user, table, outcome=lambda _: None), table["outcome"].tolist()
    earlier = Version.objects.get()  # a copy of it makes the first half, as a model has several versions
    earlier.pk, earlier.number = None, 2
    earlier.save()
    rounds = WORK_UPS // AT_A_TIME - 1
    for left in range(rounds, 0, -1):
        work_ups.copy(
            real,
            **({"version": earlier} if left > rounds / 2 else {}),
            outcome=lambda at, left=left: None if (at + left) % CONFIRMED_ONE_IN else outcomes[at],
            created_at=timezone.now() - timedelta(days=DAYS * left / rounds),
        )


def main():
    with tempfile.TemporaryDirectory() as folder, closing(Site(folder).prepared()) as site:
        env = site.env | {"DJANGO_SETTINGS_MODULE": "heartdss.settings"}
        subprocess.run([sys.executable, "-c", f"from {__name__} import fill; fill()"], env=env, check=True)
        site.start()
        browser, api = signed_in(site), site.client("admin")
        print(f"With {WORK_UPS:,} work-ups, of which 1 in {CONFIRMED_ONE_IN} is confirmed:")
        model, version = "models/coronary/", "models/coronary/versions/1/"
        for client, path in (
            (browser, "/admin/"),
            (browser, f"/admin/{model}monitoring/"),
            (browser, f"/admin/{version}monitoring/"),
            (api, "attention/"),
            (api, f"{model}monitoring/"),
        ):
            (taken,) = timing.medians(lambda client=client, path=path: client.get(path).raise_for_status())
            timing.row(f"GET {path}", timing.duration(taken), f"under {LONGEST} s", taken < LONGEST)
        (taken,) = timing.medians(lambda: browser.get(f"/admin/{version}report/").raise_for_status())
        timing.row("The report, with its charts already drawn", timing.duration(taken))
