from functools import cached_property
from typing import TYPE_CHECKING

from django.db import models

from predictor.clinical.cases import merged
from predictor.clinical.finding import Finding
from predictor.models.activation import Activation
from predictor.models.dataset import Dataset

if TYPE_CHECKING:
    from predictor.models.version import Version

DEFAULT_MODEL = "coronary"


class DiagnosticModel(models.Model):
    """A model is a named series of versions for one outcome. One column names the only live version."""

    name = models.SlugField(unique=True)
    live_version = models.OneToOneField("Version", models.PROTECT, null=True, related_name="+")
    latest_number = models.PositiveIntegerField(default=0)
    # Raised whenever `findings` may have changed, which tells each process that its copy is stale.
    revision = models.PositiveIntegerField(default=0)
    # Set by a migration, and cleared once services/upgrades/successors.py has brought the model up to date.
    awaits_upgrade = models.BooleanField(default=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def findings(self) -> list[Finding]:
        """Returns every column behind a version that has been live and is not withdrawn.

        A client may send any of them, so that neither retraining nor a rollback breaks it.
        """
        served = self.versions.filter(stored__isnull=False, activations__isnull=False)
        sources = Dataset.objects.filter(versions__in=served).order_by("pk").only("columns")
        return merged(finding for dataset in dict.fromkeys(sources) for finding in dataset.findings)

    @property
    def current_version(self) -> "Version":
        """Returns the live version, or else the retired one, or else the newest. There must be one."""
        retirement = self.retirement
        return self.live_version or (retirement.version if retirement else self.versions.all()[0])

    @property
    def retirement(self) -> Activation | None:
        """Returns the activation that was ended, while the model is out of service."""
        return None if self.live_version_id else Activation.objects.filter(version__model=self).first()
