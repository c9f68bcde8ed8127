from django.urls import include, path

urlpatterns = [
    path("", include("predictor.ehr.sign_on.urls")),
]
