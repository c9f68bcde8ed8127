from django.urls import include, path

urlpatterns = [
    path("api/", include("predictor.api.urls")),
    path("", include("predictor.web.urls")),
]
