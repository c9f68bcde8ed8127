"""What the fork server imports, so that all of a site's processes share one copy of it in memory.

Nothing here may start a thread or open a connection, as neither survives a fork.
"""

import gc
import signal

import django

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the launcher's to act on
gc.disable()  # a collection leaves holes in pages, which each child would fill, and so copy
django.setup()

from django.urls import reverse  # noqa: E402
from numba.core.registry import cpu_target  # noqa: E402

import heartdss.runtime.web_server  # noqa: E402
import heartdss.runtime.worker  # noqa: E402, F401

reverse("healthz")  # imports every view
cpu_target.target_context.refresh()  # what Numba loads before it runs any kernel, even a cached one
gc.freeze()
gc.enable()
