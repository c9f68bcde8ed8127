"""What the frame and the shared parts of every page need."""

from dataclasses import dataclass
from datetime import timedelta

from django import template
from django.conf import settings
from django.forms import BoundField
from django.template import RequestContext
from django.urls import reverse

from predictor import jobs

register = template.Library()

MAIN_PAGES = {"Assess": "home", "History": "history", "Batch": "batches"}
ADMIN_PAGES = {
    "Overview": "admin:overview",
    "Datasets": "admin:datasets",
    "Training": "admin:runs",
    "Models": "admin:models",
    "Users": "admin:users",
    "Audit trail": "admin:audit",
}


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    current: bool


def _links(pages: dict[str, str], path: str) -> list[Link]:
    """The current one is the deepest that `path` lies under. Only the front page lies under the root."""
    urls = {label: reverse(name) for label, name in pages.items()}
    above = [url for url in urls.values() if url == path or (url != "/" and path.startswith(url))]
    current = max(above, key=len, default=None)
    return [Link(label, url, url == current) for label, url in urls.items()]


@register.simple_tag(takes_context=True)
def main_links(context: RequestContext) -> list[Link]:
    request = context["request"]
    pages = MAIN_PAGES | ({"Admin": "admin:overview"} if request.user.is_admin else {})
    return [*_links(pages, request.path), Link("API", "/api/docs/", False)]


@register.simple_tag(takes_context=True)
def admin_links(context: RequestContext) -> list[Link]:
    return _links(ADMIN_PAGES, context["request"].path)


@register.simple_tag
def idle_seconds() -> int:
    return settings.SESSION_COOKIE_AGE


@register.simple_tag
def idle_minutes() -> str:
    return f"{settings.SESSION_COOKIE_AGE / 60:g}"


@register.filter
def first_input(field: BoundField) -> str:
    """The id that an error's link leads to."""
    return field.id_for_label or f"{field.auto_id}_0"


@register.filter
def roughly(time: timedelta) -> str:
    minutes = round(time.total_seconds() / 60)
    if minutes < 2:
        return "about a minute" if minutes else "under a minute"
    return f"about {minutes} minutes" if minutes < 90 else f"about {round(minutes / 60)} hours"


register.filter(jobs.waiting_for_worker)
