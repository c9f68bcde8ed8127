"""Filtering by days, in a form that can use an index."""

from datetime import date, datetime, time

from django.db.models import Q
from django.utils import timezone


def between(field: str, since: date | None, until: date | None) -> Q:
    """Both days are included, in the site's time zone."""
    # The first and last days of the calendar limit nothing, and would overflow on the way to UTC.
    ends = {"gte": (since, time.min), "lte": (until, time.max)}
    return Q(
        **{
            f"{field}__{lookup}": timezone.make_aware(datetime.combine(day, moment))
            for lookup, (day, moment) in ends.items()
            if day and date.min < day < date.max
        }
    )
