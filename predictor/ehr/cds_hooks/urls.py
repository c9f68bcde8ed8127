from django.urls import path

from predictor.ehr.cds_hooks import views
from predictor.ehr.cds_hooks.discovery import SERVICE_ID

app_name = "cds_hooks"
urlpatterns = [
    path("cds-services", views.discovery, name="discovery"),
    path(f"cds-services/{SERVICE_ID}", views.patient_view, name="service"),
    path(f"cds-services/{SERVICE_ID}/feedback", views.feedback, name="feedback"),
]
