"""The product's routes, after a bare endpoint: the same token check, and one insert."""

from django.db import transaction
from django.urls import path
from rest_framework.permissions import IsAuthenticated
from rest_framework.response import Response
from rest_framework.views import APIView

from heartdss import urls
from predictor.models import Blob


class Bare(APIView):
    permission_classes = [IsAuthenticated]
    throttle_classes = []

    @transaction.atomic  # so that it takes its turn at SQLite as every other write does
    def post(self, request):
        return Response({"id": Blob.objects.create(content=str(request.data).encode()).pk}, 201)


urlpatterns = [path("api/v1/bare/", Bare.as_view()), *urls.urlpatterns]
