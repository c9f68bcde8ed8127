"""What a second worker gains, and how soon a site recovers from a fault, at the default settings."""

import signal
import time
from datetime import datetime

import numpy as np
import pandas as pd

from tests import made_up
from tests.benchmarks import load, timing
from tests.drills import count, start_run, worker_processes
from tests.servers import Redis, wait_until

CASES = 20_000
LARGE = {"fitness": "knn"}


def timed_run(api, dataset, model):
    run = api.post("training-runs/", json={"dataset": dataset, "model": model, "options": LARGE}).json()
    while not (run := api.get(f"training-runs/{run['id']}/").json())["finished_at"]:
        time.sleep(2)  # asking more often would take a worker's core
    taken = datetime.fromisoformat(run["finished_at"]) - datetime.fromisoformat(run["created_at"])
    return taken.total_seconds(), api.get(f"models/{model}/versions/1/").json()["report"]


def scaling():
    with load.empty_site(HEARTDSS_THREADS=1) as site:
        api = site.start().client("admin")
        dataset = load.add_dataset(api, made_up.as_csv(made_up.hospital(CASES)))
        load.finished(api, start_run(api, "warm-up", **LARGE))
        one, alone = timed_run(api, dataset, "one")
        site.spawn("worker")
        worker_processes(site, 2)
        load.finished(api, start_run(api, "warm-up", folds=20, **LARGE))
        two, shared = timed_run(api, dataset, "two")
        timing.faster(f"A run on {CASES:,} cases: two one-thread workers, against one", two, one, times=1.6)
        timing.row(
            "  their reports", "identical" if alone == shared else "DIFFERENT", "identical", alone == shared
        )


def killed_worker():
    with load.empty_site() as site:
        api = site.start().client("admin")
        (worker,) = worker_processes(site)
        run = start_run(api, fitness="knn", generations=1000, folds=10)
        wait_until(lambda: count(site, "step", "status = 'running'"))
        worker.kill()
        start = time.perf_counter()
        load.finished(api, run)
        taken = time.perf_counter() - start
        timing.row(
            "From killing the worker to the run's end", timing.duration(taken), "45 s + work", taken < 45
        )


def frozen_redis():
    redis = Redis().start()
    with load.empty_site(REDIS_URL=redis.url) as site:
        api = site.start().client("admin")
        redis.process.send_signal(signal.SIGSTOP)
        start = time.perf_counter()
        run = start_run(api)
        taken = time.perf_counter() - start
        timing.row("Submitting a run while Redis is frozen", timing.duration(taken), "under 2 s", taken < 2)
        time.sleep(20)
        redis.process.send_signal(signal.SIGCONT)
        start = time.perf_counter()
        load.finished(api, run)
        timing.row(
            "From its thaw, 20 s later, to the run's end", timing.duration(time.perf_counter() - start)
        )


def cancelled_run():
    """Many columns of many values make each step long, with no search whose generations could be counted."""
    values = np.random.default_rng(1).integers(64, size=(500, 100))
    table = pd.DataFrame(values).map("kind {}".format).add_prefix("finding_")
    table["outcome"] = ["absent", "present"] * 250
    with load.empty_site() as site:
        api = site.start().client("admin")
        dataset = load.add_dataset(api, made_up.as_csv(table))
        body = {"dataset": dataset, "model": "wide", "options": {"search": "none"}}
        run = api.post("training-runs/", json=body).raise_for_status().json()
        wait_until(lambda: api.get(f"training-runs/{run['id']}/").json()["status"] == "running")
        time.sleep(1)
        start = time.perf_counter()
        api.post(f"training-runs/{run['id']}/cancel/").raise_for_status()
        behind = start_run(api)
        wait_until(lambda: api.get(behind).json()["status"] != "queued")
        timing.row("From a cancel to the next run's start", timing.duration(time.perf_counter() - start))


def main():
    scaling()
    killed_worker()
    frozen_redis()
    cancelled_run()
