from django.urls import path

from predictor.ehr.smart import patient_page, saving, views

app_name = "smart"
urlpatterns = [
    path("smart/launch/", views.launch, name="launch"),
    path("smart/callback/", views.callback, name="callback"),
    path("smart/patients/<slug:key>/", patient_page.patient, name="patient"),
    path("assessments/<uuid:key>/save-to-record/", saving.save, name="save"),
]
