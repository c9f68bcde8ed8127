"""Lets a record system show HeartDSS in a frame, if an admin has allowed its origin. No other may."""

import re
from collections.abc import Callable
from contextlib import suppress

from django.db import Error as DatabaseFailure
from django.http import HttpRequest, HttpResponseBase
from django.urls import reverse

from predictor.models import RecordSystem

# The systems' ids, and whether the frame is on another site. It outlives the session, so that the frame can
# still say "signed out". Forging it gains nothing, since it only chooses among the allowed origins.
COOKIE = "framed_by"
CROSS_SITE = "-cross-site"
MOST_SYSTEMS = 10

Respond = Callable[[HttpRequest], HttpResponseBase]


def allow(request: HttpRequest, system: RecordSystem) -> None:
    """Notes in a cookie that this browser may show HeartDSS inside the system's frame from now on."""
    if system.frame_origin:
        fetched = request.headers.get("Sec-Fetch-Dest"), request.headers.get("Sec-Fetch-Site")
        ids = dict.fromkeys([str(system.pk), *_ids(request)])
        request.COOKIES[COOKIE] = ".".join(ids) + (CROSS_SITE if fetched == ("iframe", "cross-site") else "")


def allowed_frames(get_response: Respond) -> Respond:
    """Makes the middleware that relaxes the framing headers, and marks cookies for a cross-site frame.

    It must come after the Content-Security-Policy's middleware, and before all that set cookies.
    """

    def respond(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if COOKIE not in request.COOKIES or not (origins := _origins(_ids(request))):
            return response
        if not request.path.startswith(reverse("admin:overview")):
            response._csp_replace = {"frame-ancestors": origins}  # type: ignore[attr-defined]
            response.headers.pop("X-Frame-Options")
        suffix = CROSS_SITE if request.COOKIES[COOKIE].endswith(CROSS_SITE) else ""
        response.set_cookie(
            COOKIE,
            ".".join(_ids(request)) + suffix,
            httponly=True,
            samesite="Lax",
            secure=bool(request.is_secure()),
        )
        if suffix:
            # Only such cookies reach another site's frame, and the browser keeps them for that site alone.
            # Before 3.14, Python's cookies have no attribute for Partitioned.
            for cookie in response.cookies.values():
                cookie["secure"], cookie["samesite"] = True, "None; Partitioned"
        return response

    return respond


def _ids(request: HttpRequest) -> list[str]:
    return re.findall("[0-9]{1,15}", request.COOKIES.get(COOKIE, ""))[:MOST_SYSTEMS]


def _origins(system_ids: list[str]) -> list[str]:
    framers = RecordSystem.objects.filter(pk__in=system_ids).exclude(frame_origin="")
    with suppress(DatabaseFailure):  # the page already tells of the outage
        return list(framers.values_list("frame_origin", flat=True))
    return []
