from django.urls import path

from predictor.ehr.sign_on import admin_pages, views
from predictor.web.access import admin_only

app_name = "sign_on"
urlpatterns = [
    path("sign-on/", views.start, name="start"),
    path("sign-on/callback/", views.callback, name="callback"),
    path("sign-on/link/", views.link, name="link"),
    path("admin/sign-on/", admin_only(admin_pages.overview), name="settings"),
    path("admin/sign-on/provider/", admin_only(admin_pages.configure), name="provider"),
    path("admin/sign-on/test/", admin_only(admin_pages.test_connection), name="test"),
    path("admin/sign-on/off/", admin_only(admin_pages.turn_off), name="turn_off"),
    path("admin/sign-on/groups/<int:pk>/remove/", admin_only(admin_pages.unmap_group), name="unmap_group"),
]
