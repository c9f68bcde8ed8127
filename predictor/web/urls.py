"""Routes every HTML page."""

from django.urls import include, path

from predictor.web import accounts, signing_in

urlpatterns = [
    path("set-up/<str:key>/", accounts.set_up, name="set_up"),
    path("sign-in/", signing_in.SignIn.as_view(), name="sign_in"),
    path("sign-out/", signing_in.sign_out, name="sign_out"),
    path("password/", accounts.password, name="password"),
    path("name/", accounts.own_name, name="full_name"),
    path("session/", signing_in.session, name="session"),
    path("", include("predictor.web.clinic.urls")),
    path("admin/", include("predictor.web.admin.urls")),
    path("", include("predictor.web.facts.urls")),
]
