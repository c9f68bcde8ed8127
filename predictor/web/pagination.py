"""Paginates long lists, which templates/parts/pagination.html shows."""

from collections.abc import Sequence
from typing import Any, cast

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from predictor.services.audit import Listing

ROWS_A_PAGE = 25


def paginate(request: HttpRequest, rows: QuerySet | Sequence[Any] | Listing, size: int = ROWS_A_PAGE) -> Page:
    # A paginator uses only the length of its rows, and slices of them.
    return Paginator(cast(Sequence[Any], rows), size).get_page(request.GET.get("page"))
