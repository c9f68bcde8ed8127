"""A web process. It opens the live models, and loads every view, before it takes its first request."""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import Error, connection
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "heartdss.settings")
_django = get_wsgi_application()

from heartdss.front_door import most_bytes  # noqa: E402
from predictor.services import serving  # noqa: E402

reverse("healthz")
with suppress(Error):  # requests get their 503 until the database is back
    serving.refresh()
connection.close()
threading.Thread(target=serving.watch, daemon=True).start()


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    if "HTTP_TRANSFER_ENCODING" not in environ:
        return _django(environ, start_response)
    # Many clients send a body in chunks, without its length, and Django would take that for no body.
    most = most_bytes(environ.get("CONTENT_TYPE", ""))
    with SpooledTemporaryFile(2**20, dir=settings.FILE_UPLOAD_TEMP_DIR) as body:
        while body.tell() <= most and (chunk := environ["wsgi.input"].read(2**16)):
            body.write(chunk)
        measured = {"CONTENT_LENGTH": str(body.tell()), "wsgi.input": body}
        body.seek(0)
        return _django(environ | measured, start_response)
