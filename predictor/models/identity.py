from django.db import models
from django.utils import timezone


class Identity(models.Model):
    """Links a user to an issuer and subject at an OpenID provider. Unlike an email, they are not reused."""

    user = models.ForeignKey("User", models.PROTECT, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)  # the most that OpenID Connect Core, section 2, allows
    # The mapped groups that they were in at their last sign-in. Null where that is not known.
    groups = models.JSONField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity")]

    def __str__(self) -> str:
        return f"identity {self.pk}"
