"""Filters by days, in a form that can use an index."""

from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta

from django.db import connection
from django.db.models import Q, QuerySet
from django.utils import timezone


def between(field: str, since: date | None, until: date | None) -> Q:
    """Builds a filter from one day to another. Both days are included, in the site's time zone."""
    # The first and last days of the calendar limit nothing, and would overflow on the way to UTC.
    ends = {"gte": (since, time.min), "lte": (until, time.max)}
    return Q(
        **{
            f"{field}__{lookup}": _moment(day, moment)
            for lookup, (day, moment) in ends.items()
            if day and date.min < day < date.max
        }
    )


def last_of_month(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def months(first: date, last: date) -> list[tuple[date, date]]:
    """Returns the first and last day of each calendar month, cut off at these two days."""
    found = []
    while first <= last:
        end = last_of_month(first)
        found.append((first, min(end, last)))
        first = end + timedelta(days=1)
    return found


def rows_by_range(rows: QuerySet, field: str, ranges: Sequence[tuple[date, date]]) -> Iterator[list[tuple]]:
    """Runs a `values_list` query for each range of days, and gives its rows as the database does.

    The ORM takes longer to build such a query than the database to run it, so its SQL is made only once.
    """
    sql, parameters = rows.filter(**{f"{field}__range": (timezone.now(),) * 2}).query.sql_with_params()
    with connection.cursor() as cursor:
        for first, last in ranges:
            ends = _moment(first, time.min), _moment(last, time.max)
            # The filter that was added last has the last parameters.
            cursor.execute(sql, [*parameters[:-2], *map(connection.ops.adapt_datetimefield_value, ends)])
            yield cursor.fetchall()


def _moment(day: date, at: time) -> datetime:
    return timezone.make_aware(datetime.combine(day, at))
