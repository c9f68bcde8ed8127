from django.urls import include, path

from predictor.ehr.fhir.findings_api import FindingsView

urlpatterns = [
    path("api/v1/fhir/findings/", FindingsView.as_view()),
    path("", include("predictor.ehr.sign_on.urls")),
]
