"""POST predictions/ on a real site, beside a bare endpoint on the same server, and beside a busy worker."""

import statistics

from tests import made_up
from tests.benchmarks import load, timing

ROUNDS = 8


def main():
    bodies = load.patients(240)
    with load.empty_site(DJANGO_SETTINGS_MODULE="tests.benchmarks.bare.settings") as site:
        admin = site.start().client("admin")
        load.post_times(site, "predictions/", bodies, clients=8)
        for clients in (1, 8):
            ours, bare = [], []
            for _ in range(ROUNDS):
                ours += load.post_times(site, "predictions/", bodies, clients=clients)
                bare += load.post_times(site, "bare/", bodies, clients=clients)
            work = f"POST predictions/, {clients} at once, beside a bare endpoint"
            timing.within(work, statistics.median(ours), statistics.median(bare), times=2.2)
            slowest = (timing.duration(statistics.quantiles(times, n=100)[-1]) for times in (ours, bare))
            timing.row("  its 99th percentile", " against ".join(slowest))

        dataset = load.add_dataset(admin, made_up.as_csv(made_up.hospital(70_000)))
        idle = load.median_post(site, "predictions/", bodies * 4)
        options = {"fitness": "knn", "particles": 1000, "generations": 1000}
        run = admin.post(
            "training-runs/", json={"dataset": dataset, "model": "busy", "options": options}
        ).json()
        load.post_times(site, "predictions/", bodies)
        busy = load.median_post(site, "predictions/", bodies * 4)
        assert admin.get(f"training-runs/{run['id']}/").json()["status"] == "running"
        timing.within("POST predictions/ during a training run, beside idle", busy, idle, times=2)
