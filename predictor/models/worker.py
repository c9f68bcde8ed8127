from django.db import models


class Worker(models.Model):
    """Records when a worker process was last heard from."""

    name = models.CharField(max_length=255, primary_key=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
