"""The memory of an idle site: the proportional set size (PSS) of all its processes, on Linux."""

import time

from tests.benchmarks import load, timing
from tests.drills import start_run, web_processes, worker_processes


def report(site, when, seconds=5):
    time.sleep(seconds)
    roles = dict.fromkeys(web_processes(site), "web") | dict.fromkeys(worker_processes(site), "worker")
    sizes = [(roles.get(each, "other"), each.memory_full_info().pss / 1e6) for each in site.server.family()]
    parts = ", ".join(f"{role} {size:.0f}" for role, size in sizes)
    timing.row(f"An idle site, {when}", f"{sum(size for _, size in sizes):.0f} MB ({parts})")


def main():
    with load.empty_site() as site:
        report(site.start(), "after its first start")
        site.stop()
        report(site.start(), "after a restart")
        admin = site.client("admin")
        load.post_times(site, "predictions/", load.patients(), clients=8)
        load.finished(admin, start_run(admin))
        report(site, "just after predictions and a training run")
        report(site, "once its worker has been renewed", 75)
