"""Queues the work that outlasts a request, wakes the workers, and requeues lost steps."""

from predictor.jobs.queue import Claim, Store, Superseded, due_steps, end, run_due, run_here, submit
from predictor.jobs.workers import live_workers, waiting_for_worker, worker_left, worker_seen

__all__ = [
    "Claim",
    "Store",
    "Superseded",
    "due_steps",
    "end",
    "live_workers",
    "run_due",
    "run_here",
    "submit",
    "waiting_for_worker",
    "worker_left",
    "worker_seen",
]
