from django.urls import path

from predictor.ehr.registry import views
from predictor.web.access import admin_only

app_name = "record_systems"
urlpatterns = [
    path("", admin_only(views.systems), name="list"),
    path("add/", admin_only(views.configure), name="add"),
    path("<int:pk>/", admin_only(views.configure), name="change"),
    path("<int:pk>/test/", admin_only(views.test_connection), name="test"),
    path("<int:pk>/remove/", admin_only(views.remove), name="remove"),
]
