from django.db import models
from django.utils import timezone


class IdempotencyKey(models.Model):
    """Remembers a creating request for a day, so that a repeat of it is idempotent."""

    id = models.CharField(primary_key=True, max_length=64)  # a hash of the user, the address and the key
    # A keyed hash, since a body may hold findings or a password. An empty one matches any body.
    body = models.CharField(max_length=64)
    made = models.TextField(null=True)  # noqa: DJ001  # its id or address; None while the request is at work
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"idempotency key {self.pk}"
