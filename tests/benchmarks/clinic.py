"""The worklist and the clinic's audit, on the large site of the monitoring benchmark."""

import random
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import timedelta

from tests.benchmarks import monitoring, timing
from tests.benchmarks.wide import signed_in
from tests.site import Site

TEAMS, KINDS = 6, 400


def fill():
    """Gives the work-ups teams, urgencies, waits and plans. It runs in a process with the site's settings."""
    monitoring.fill()
    from django.db import transaction
    from django.utils import timezone

    from predictor.models import Team, WorkUp

    teams, chance = [Team.objects.create(name=f"Clinic {at}") for at in range(TEAMS)], random.Random(0)
    keys = list(WorkUp.objects.values_list("pk", flat=True))
    with transaction.atomic():
        for kind in range(KINDS):
            closed, scanned = chance.random() < 0.8, chance.random() < 0.6
            WorkUp.objects.filter(pk__in=keys[kind::KINDS]).update(
                team=chance.choice(teams),
                closed="discharged" if closed else "",
                closed_at=timezone.now() if closed else None,
                urgency="" if closed else chance.choice(["soon", "routine", "routine", "none"]),
                due=None if closed else timezone.localdate() + timedelta(days=chance.randint(-30, 60)),
                days_to_closing=chance.randint(0, 120) if closed else None,
                days_to_angiogram=chance.randint(0, 90) if scanned else None,
                ct_found_disease=chance.random() < 0.2 if scanned else None,
                plans_made=2,
                plans_following_advice=chance.randint(0, 2),
            )


def main():
    with tempfile.TemporaryDirectory() as folder, closing(Site(folder).prepared()) as site:
        env = site.env | {"DJANGO_SETTINGS_MODULE": "heartdss.settings"}
        subprocess.run([sys.executable, "-c", f"from {__name__} import fill; fill()"], env=env, check=True)
        browser = signed_in(site.start())
        print(f"With {monitoring.WORK_UPS:,} work-ups in {TEAMS} teams, of which 4 in 5 are closed:")
        for path in ("/assessments/", "/assessments/?stage=attention", "/admin/clinic-audit/"):
            (taken,) = timing.medians(lambda path=path: browser.get(path).raise_for_status())
            limit = monitoring.LONGEST
            timing.row(f"GET {path}", timing.duration(taken), f"under {limit} s", taken < limit)
