from typing import Any

from django.db import models

from predictor.models.names import name_key


class Team(models.Model):
    """Groups the people and systems who see and amend the same work-ups."""

    name = models.CharField(max_length=80)
    name_key = models.TextField(unique=True, editable=False)
    # Those whom an admin took out. Neither a launch nor a sign-on group puts them back.
    excluded: models.ManyToManyField = models.ManyToManyField(
        "User", related_name="excluded_from", blank=True
    )

    class Meta:
        ordering = ["name_key"]

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **options: Any) -> None:
        self.name_key = name_key(self.name)
        super().save(*args, **options)
