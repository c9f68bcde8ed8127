from django.db import models

from predictor.models.user import User


class SignOnProvider(models.Model):
    """Stores the site's one OpenID Connect provider. With no row, single sign-on is off."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    name = models.CharField(max_length=60)  # on the sign-in button
    issuer = models.CharField(max_length=500)
    other_addresses = models.TextField(blank=True)  # a line for each host, beside the issuer's, that it uses
    client_id = models.CharField(max_length=255)
    sealed_secret = models.TextField(blank=True)  # empty for a public client
    scopes = models.CharField(max_length=255, default="openid profile")
    groups_claim = models.CharField(max_length=255, default="groups")
    always_ask = models.BooleanField(default=True)  # the provider must not reuse a session of its own
    # With one, passwords are off for everyone else.
    local_admin = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")

    def __str__(self) -> str:
        return self.name

    @property
    def issuers(self) -> list[str]:
        """Lists the issuer with and without its last slash, because an admin may have typed either."""
        return [self.issuer.rstrip("/"), self.issuer.rstrip("/") + "/"]


class GroupMapping(models.Model):
    """Gives a role, and perhaps a team, to the members of one of the provider's groups."""

    group = models.CharField(max_length=255)
    role = models.CharField(max_length=16, choices=User.Role)
    team = models.ForeignKey("Team", models.SET_NULL, null=True, blank=True, related_name="group_mappings")

    class Meta:
        ordering = ["group", "id"]

    def __str__(self) -> str:
        return f"group {self.group} as {self.role}" + (f" in {self.team}" if self.team else "")
