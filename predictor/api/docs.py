"""Serves the OpenAPI schema, and the Swagger UI page that makes it interactive."""

from csp.decorators import csp_update
from django.views.generic import TemplateView
from drf_spectacular.views import SpectacularJSONAPIView
from rest_framework.authentication import SessionAuthentication
from rest_framework.permissions import IsAuthenticated

from predictor.api.access import BearerToken
from predictor.api.formats import JSONRenderer

schema = SpectacularJSONAPIView.as_view(
    authentication_classes=[BearerToken, SessionAuthentication],
    permission_classes=[IsAuthenticated],
    renderer_classes=[JSONRenderer],
)

# Swagger UI's stylesheet holds its icons as data URLs.
page = csp_update({"img-src": ["data:"]})(TemplateView.as_view(template_name="api/docs.html"))
