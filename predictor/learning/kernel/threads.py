"""Shares work among the cores. Each part is independent, so their number never alters a result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TypeVar

Result = TypeVar("Result")

# In comparisons of one column of one case. Less than this is done before another thread would have woken.
WORTH_A_THREAD = 1_000_000


def thread_count() -> int:
    if chosen := os.environ.get("HEARTDSS_THREADS"):
        return max(int(chosen), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Returns this process's own pool, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix=f"neighbours-{process}")


def begin(work: Callable[[], Result], cost: int) -> Callable[[], Result]:
    """Offers work of about `cost` comparisons to another core, and gives a way to get its result.

    Work that no thread has taken up by then is done by the caller, who so never waits for someone else's.
    """
    if cost < WORTH_A_THREAD or (threads := thread_count()) == 1:
        return work
    future = _pool(os.getpid(), threads - 1).submit(work)
    return lambda: work() if future.cancel() else future.result()


def share(work: Callable[[slice], None], items: int, cost: int) -> None:
    """Calls `work` on slices that cover `items`, each of which takes about `cost` comparisons."""
    parts = min(items * cost // WORTH_A_THREAD, items)
    if parts < 2 or (threads := thread_count()) == 1:
        work(slice(items))
        return
    parts = min(parts, 4 * threads)
    waiting = iter([slice(*ends) for ends in pairwise(items * part // parts for part in range(parts + 1))])

    def take_parts() -> None:
        for part in waiting:
            work(part)

    others = [begin(take_parts, items * cost) for _ in range(min(threads, parts) - 1)]
    take_parts()
    for wait in others:
        wait()
