"""Long lists. templates/parts/pagination.html shows the page."""

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

ROWS_A_PAGE = 25


def paginate(request: HttpRequest, rows: QuerySet, size: int = ROWS_A_PAGE) -> Page:
    return Paginator(rows, size).get_page(request.GET.get("page"))
