from django.db import models


class Blob(models.Model):
    """A blob holds large bytes apart from their owner, whose row stays small. Deleting it erases them."""

    content = models.BinaryField()

    def __str__(self) -> str:
        return f"blob {self.pk}"

    @classmethod
    def read(cls, pk: int | None) -> bytes | None:
        """Returns the blob's bytes, or None once it is erased."""
        content = cls.objects.filter(pk=pk).values_list("content", flat=True).first() if pk else None
        return None if content is None else bytes(content)

    @classmethod
    def erase(cls, *pks: int | None) -> None:
        cls.objects.filter(pk__in=[pk for pk in pks if pk]).only("pk").delete()
