from django.urls import path

from predictor.ehr.cds_hooks import views

app_name = "cds_hooks"
urlpatterns = [
    path("cds-services", views.discovery, name="discovery"),
    path(f"cds-services/{views.SERVICE}", views.patient_view, name="service"),
    path(f"cds-services/{views.SERVICE}/feedback", views.feedback, name="feedback"),
]
