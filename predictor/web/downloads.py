"""Builds the responses by which a page hands a file to the user."""

from codecs import BOM_UTF8
from collections.abc import Iterable
from itertools import chain

from django.http import HttpResponse, StreamingHttpResponse
from django.utils import timezone

CSV = "text/csv; charset=utf-8"


def csv_download(content: bytes, name: str) -> HttpResponse:
    """Sends a CSV file with a byte-order mark. Without it, Excel would not read the file as UTF-8."""
    marked = content if content.isascii() or content.startswith(BOM_UTF8) else BOM_UTF8 + content
    return _attachment(marked, name, CSV)


def streamed_csv_download(chunks: Iterable[bytes], name: str) -> StreamingHttpResponse:
    """Streams a CSV file of any length, named `name` with today's date."""
    disposition = {"Content-Disposition": f'attachment; filename="{name}-{timezone.localdate()}.csv"'}
    return StreamingHttpResponse(chain([BOM_UTF8], chunks), content_type=CSV, headers=disposition)


def xlsx_download(content: bytes, name: str) -> HttpResponse:
    return _attachment(content, name, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")


def _attachment(content: bytes, name: str, content_type: str) -> HttpResponse:
    disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(content, content_type=content_type, headers=disposition)
