"""The site's routes lead to the pages, the API, the record systems and the health check."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.urls import include, path
from django.views.decorators.http import require_safe

from predictor.operations import health


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    report = health.report()
    return JsonResponse(report, status=200 if report["status"] == health.OK else 503)


urlpatterns = [
    path("", include("predictor.ehr.urls")),  # before the API, which answers every other address under it
    path("api/", include("predictor.api.urls")),
    path("healthz", healthz, name="healthz"),
    path("", include("predictor.web.urls")),
]
handler400 = "heartdss.error_views.bad_request"
handler500 = "heartdss.error_views.server_error"
