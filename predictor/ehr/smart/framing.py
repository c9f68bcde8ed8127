"""Framing is denied, but to the origin that an admin allowed for the system that launched HeartDSS."""

import re
from collections.abc import Callable
from contextlib import suppress

from django.db import Error as DatabaseFailure
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from predictor.models import RecordSystem

# The system's id, and whether its frame is on another site. It outlives the session, so that the frame can
# still say "signed out". Forging it gains nothing, since it only chooses among the allowed origins.
COOKIE = "framed_by"
CROSS_SITE = "-cross-site"

Respond = Callable[[HttpRequest], HttpResponseBase]


def allow(request: HttpRequest, system: RecordSystem) -> None:
    """From this response on, in this browser."""
    if system.frame_origin:
        fetched = request.headers.get("Sec-Fetch-Dest"), request.headers.get("Sec-Fetch-Site")
        request.COOKIES[COOKIE] = f"{system.pk}{CROSS_SITE if fetched == ('iframe', 'cross-site') else ''}"


def allowed_frames(get_response: Respond) -> Respond:
    """Middleware. It goes inside the Content-Security-Policy's, and outside all that set cookies."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        framed = re.fullmatch(f"([0-9]{{1,15}})({CROSS_SITE})?", request.COOKIES.get(COOKIE, ""))
        if not framed or not (origin := _origin(int(framed[1]))):
            return response
        if not request.path.startswith(reverse("admin:overview")):
            response._csp_replace = {"frame-ancestors": [origin]}  # type: ignore[attr-defined]
            response.headers.pop("X-Frame-Options")
        response.set_cookie(
            COOKIE, framed[0], httponly=True, samesite="Lax", secure=bool(request.is_secure())
        )
        if framed[2]:
            # Only such cookies reach another site's frame, and the browser keeps them for that site alone.
            # Before 3.14, Python's cookies have no attribute for Partitioned.
            for cookie in response.cookies.values():
                cookie["secure"], cookie["samesite"] = True, "None; Partitioned"
        return response

    return respond


def _origin(system_id: int) -> str | None:
    with suppress(DatabaseFailure):  # the page already tells of the outage
        return RecordSystem.objects.filter(pk=system_id).values_list("frame_origin", flat=True).first()
    return None
