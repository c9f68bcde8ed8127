from django.db import models
from rest_framework_api_key.models import AbstractAPIKey, BaseAPIKeyManager


class TokenManager(BaseAPIKeyManager):
    def get_usable_keys(self) -> models.QuerySet:
        return self.filter(revoked=False, user__is_active=True).select_related("user").order_by()


class Token(AbstractAPIKey):
    """Stores an API token. Its primary key holds its hash, so pages name it by `prefix`."""

    user = models.ForeignKey("User", models.PROTECT, related_name="tokens")

    objects = TokenManager()  # type: ignore[assignment, misc]

    class Meta:
        ordering = ["-created"]
