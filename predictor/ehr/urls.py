from django.urls import include, path

from predictor.ehr.fhir.findings_api import FindingsView
from predictor.ehr.fhir.risk_assessment_api import RiskAssessmentView

urlpatterns = [
    path("api/v1/fhir/findings/", FindingsView.as_view()),
    path("api/v1/predictions/<uuid:id>/fhir/", RiskAssessmentView.as_view()),
    path("admin/record-systems/", include("predictor.ehr.registry.urls")),
    path("", include("predictor.ehr.sign_on.urls")),
    path("", include("predictor.ehr.smart.urls")),
    path("", include("predictor.ehr.cds_hooks.urls")),
]
