"""Shares compiled work among the cores. Each part is independent, so their number never alters a result."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

# In comparisons of one column of one case. Less than this is done before another thread would have woken.
WORTH_A_THREAD = 1_000_000


def thread_count() -> int:
    if chosen := os.environ.get("HEARTDSS_THREADS"):
        return max(int(chosen), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, thread_name_prefix=f"neighbours-{process}")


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

    # The caller works too, and never waits for a thread that is busy with someone else's batch.
    others = [_pool(os.getpid(), threads - 1).submit(take_parts) for _ in range(min(threads, parts) - 1)]
    take_parts()
    for other in others:
        if not other.cancel():
            other.result()
