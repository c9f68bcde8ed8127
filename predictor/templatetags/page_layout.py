"""Provides the navigation, the session guard and the other parts that every page shares."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django import template
from django.conf import settings
from django.forms import BoundField
from django.template import RequestContext
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format

from predictor import jobs
from predictor.web import form_drafts
from predictor.web.access import session_tag

register = template.Library()

MAIN_PAGES = {"Assess": "home", "Worklist": "history", "Batch": "batches"}
ADMIN_PAGES = {
    "Overview": "admin:overview",
    "Datasets": "admin:datasets",
    "Training": "admin:runs",
    "Models": "admin:models",
    "Clinic audit": "admin:clinic_audit",
    "Users": "admin:users",
    "Teams": "admin:teams",
    "Sign-on": "sign_on:settings",
    "Record systems": "record_systems:list",
    "Audit trail": "admin:audit",
}


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool


def _links(pages: dict[str, str], path: str) -> list[Link]:
    """Builds the links, and marks the deepest that `path` lies under.

    Only the front page lies under the root.
    """
    urls = {label: reverse(name) for label, name in pages.items()}
    above = [url for url in urls.values() if url == path or (url != "/" and path.startswith(url))]
    current = max(above, key=len, default=None)
    return [Link(label, url, url == current) for label, url in urls.items()]


@register.simple_tag(takes_context=True)
def main_links(context: RequestContext) -> list[Link]:
    request = context["request"]
    if not request.user.is_admin:
        return _links(MAIN_PAGES, request.path)
    return [*_links(MAIN_PAGES | {"Admin": "admin:overview"}, request.path), Link("API", "/api/docs/", False)]


@register.simple_tag(takes_context=True)
def admin_links(context: RequestContext) -> list[Link]:
    """Returns the admin's navigation, which has no links outside the admin's part of the site."""
    request = context["request"]
    is_inside = request.user.is_admin and request.path.startswith(reverse("admin:overview"))
    return _links(ADMIN_PAGES, request.path) if is_inside else []


@register.inclusion_tag("parts/session.html", takes_context=True)
def session_guard(context: RequestContext) -> dict[str, object]:
    """Gives static/session.js and static/drafts.js their settings."""
    request = context["request"]
    return {
        "user_id": str(request.user.pk),
        "here": request.get_full_path(),
        "session": session_tag(request),
        "seconds": str(settings.SESSION_COOKIE_AGE),
        "draft_key": form_drafts.key(request.user),
        "received": form_drafts.received(request),
    }


@register.simple_tag
def idle_minutes() -> str:
    return f"{settings.SESSION_COOKIE_AGE / 60:g}"


@register.filter
def first_input(field: BoundField) -> str:
    """Returns the id that an error's link leads to."""
    return field.id_for_label or f"{field.auto_id}_0"


@register.filter
def moment(time: datetime | None) -> str:
    """Formats a date and time in the site's time zone, and names the zone."""
    return date_format(timezone.localtime(time), "j M Y, H:i T") if time else ""


@register.filter
def roughly(time: timedelta) -> str:
    minutes = round(time.total_seconds() / 60)
    if minutes < 2:
        return "about a minute" if minutes else "under a minute"
    return f"about {minutes} minutes" if minutes < 90 else f"about {round(minutes / 60)} hours"


register.filter(jobs.waiting_for_worker)
