from django.db import models


class RecordSystem(models.Model):
    """Registers an electronic health record system, which may launch HeartDSS or ask it for cards."""

    name = models.CharField(max_length=40, unique=True)
    fhir_base = models.CharField(max_length=500, unique=True)  # with no slash at the end
    other_addresses = models.TextField(blank=True)  # a line for each other host that it uses
    team = models.ForeignKey("Team", models.SET_NULL, null=True, related_name="record_systems")

    # Where it is empty, the record number is the identifier whose type says so.
    record_number_system = models.CharField(max_length=500, blank=True)
    reads_family_history = models.BooleanField(default=False)  # it needs a further scope

    id_token_issuer = models.CharField(max_length=500, blank=True)  # if its SMART configuration names another
    client_id = models.CharField(max_length=255)
    sealed_secret = models.TextField(blank=True)  # empty for a public client
    frame_origin = models.CharField(max_length=255, blank=True)  # the one that may put HeartDSS in a frame

    cds_issuer = models.CharField(max_length=500, blank=True)  # without one, it gets no cards
    cds_tenant = models.CharField(max_length=255, blank=True)  # where one issuer serves many hospitals
    cds_keys_address = models.CharField(max_length=500, blank=True)
    cds_keys = models.JSONField(null=True, blank=True)  # a JWK Set, for a system that publishes none

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["cds_issuer", "cds_tenant"],
                condition=~models.Q(cds_issuer=""),
                name="one_system_per_issuer_and_tenant",
                violation_error_message="Another record system has that issuer and tenant.",
            )
        ]

    def __str__(self) -> str:
        return self.name


class Practitioner(models.Model):
    """Maps a record system's practitioner to a user. A launch stores it, and a card's call looks it up."""

    system = models.ForeignKey(RecordSystem, models.CASCADE, related_name="practitioners", db_index=False)
    reference = models.CharField(max_length=300)  # such as "Practitioner/7"
    user = models.ForeignKey("User", models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["system", "reference"], name="one_user_per_practitioner")
        ]

    def __str__(self) -> str:
        return self.reference


class SpentToken(models.Model):
    """Marks a CDS Hooks token or an OAuth state as used, so that every process refuses a replay of it."""

    id = models.CharField(primary_key=True, max_length=64)  # a hash of its `iss` and `jti`
    expires = models.BigIntegerField()  # seconds since 1970, as in the token

    def __str__(self) -> str:
        return f"spent token {self.pk}"
