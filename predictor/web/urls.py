from django.urls import include, path
from django.views.generic import TemplateView

from predictor.web import accounts

soon = TemplateView.as_view(template_name="base.html")

urlpatterns = [
    path("", soon, name="home"),
    path("assessments/", soon, name="history"),
    path("batches/", soon, name="batches"),
    path("set-up/<str:key>/", accounts.set_up, name="set_up"),
    path("sign-in/", accounts.SignIn.as_view(), name="sign_in"),
    path("sign-out/", accounts.sign_out, name="sign_out"),
    path("password/", accounts.password, name="password"),
    path("session/", accounts.session, name="session"),
    path("admin/", include("predictor.web.admin.urls")),
    path("", include("predictor.web.facts.urls")),
]
