"""Serves WSGI. It first loads every view, opens the live models, and starts watching for new ones."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application
from django.db import Error, connection
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "heartdss.settings")
_django = get_wsgi_application()

from heartdss.middleware import most_bytes  # noqa: E402
from predictor.services.versions import serving  # noqa: E402

reverse("healthz")
with suppress(Error):  # requests get their 503 until the database is back
    serving.refresh()
connection.close()
threading.Thread(target=serving.watch, daemon=True).start()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    # Many clients send a body in chunks, without its length, and Django would take that for no body.
    # With the limit as its length, it is read to its end, or cut off and refused.
    if "HTTP_TRANSFER_ENCODING" in environ:
        environ["CONTENT_LENGTH"] = str(most_bytes(environ.get("CONTENT_TYPE", "")))
    return _django(environ, start_response)
