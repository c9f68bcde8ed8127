"""Side-by-side timing. Each benchmark module has a `main()` that prints its rows through these."""

import statistics
import time


def medians(*works, seconds=2.0, least=3, warm=True):
    """The median time of each callable. They take turns, so a busy moment costs them alike."""
    if warm:
        for work in works:
            work()
    times = [[] for _ in works]
    deadline = time.perf_counter() + seconds
    while least > 0 or time.perf_counter() < deadline:
        for work, taken in zip(works, times, strict=True):
            # A quick callable gets a burst of calls, or it would only be timed with cold caches.
            turn_ends = time.perf_counter() + 0.02
            while (start := time.perf_counter()) < turn_ends:
                work()
                taken.append(time.perf_counter() - start)
        least -= 1
    return [statistics.median(taken) for taken in times]


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def row(work, figure, target="", met=None):
    verdict = {None: "", True: "met", False: "MISSED"}[None if met is None else bool(met)]
    print(f"{work:<62} {figure:<46} {target:<16} {verdict}".rstrip(), flush=True)


def faster(work, ours, peer, *, times):
    """Prints a row whose target is to be `times` as fast as the peer."""
    figure = f"{duration(ours)} against {duration(peer)}: {peer / ours:.1f}x as fast"
    row(work, figure, f"at least {times}x", peer / ours >= times)


def within(work, ours, peer, *, times):
    """Prints a row whose target is to take at most `times` the peer's time."""
    figure = f"{duration(ours)} against {duration(peer)}: {ours / peer:.2f}x the time"
    row(work, figure, f"at most {times}x", ours / peer <= times)
