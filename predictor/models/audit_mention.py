from django.db import models


class AuditMention(models.Model):
    """Indexes the audit trail by each id in an event's subject. It is append-only too."""

    event = models.ForeignKey(
        "AuditEvent", models.DO_NOTHING, related_name="mentions", db_index=False, db_constraint=False
    )
    key = models.UUIDField()  # no foreign key, since the trail outlasts an erased work-up

    class Meta:
        indexes = [models.Index(fields=["key", "event"], name="events_naming_an_id")]

    def __str__(self) -> str:
        return f"{self.key} in event {self.event_id}"
