"""The launcher loads the libraries once, so that all the processes that it forks share one copy."""

import ctypes
import gc
from collections.abc import Iterable

from django.conf import settings
from django.db import connection
from django.urls import reverse
from django.utils.module_loading import import_string

from heartdss.runtime.processes import START_METHOD

YOUNG_OBJECTS = 2_000  # new objects between collections, as in Python 3.13
M_ARENA_MAX = -8  # from glibc's malloc.h


def load(paths: Iterable[str]) -> None:
    """Imports the views, and the functions at `paths` that children will run. It must start no thread."""
    if START_METHOD != "fork":
        return
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 2)  # or glibc keeps freed memory for each thread apart
    gc.disable()  # a collection leaves holes in pages, which each child would fill, and so copy
    from numba.core.registry import cpu_target

    for_first_request = settings.MESSAGE_STORAGE, settings.SESSION_SERIALIZER
    for path in (*paths, *for_first_request):
        import_string(path)
    reverse("healthz")  # imports every view
    cpu_target.target_context.refresh()  # what Numba loads before it runs any kernel, even a cached one
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
    gc.enable()


def disconnect() -> None:
    """Closes the database connection and its pool, neither of which survives a fork."""
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()  # type: ignore[attr-defined]
