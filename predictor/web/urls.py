from django.urls import include, path

from predictor.web import accounts

urlpatterns = [
    path("set-up/<str:key>/", accounts.set_up, name="set_up"),
    path("sign-in/", accounts.SignIn.as_view(), name="sign_in"),
    path("sign-out/", accounts.sign_out, name="sign_out"),
    path("password/", accounts.password, name="password"),
    path("session/", accounts.session, name="session"),
    path("", include("predictor.web.clinic.urls")),
    path("admin/", include("predictor.web.admin.urls")),
    path("", include("predictor.web.facts.urls")),
]
