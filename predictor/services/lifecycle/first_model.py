"""A new site starts with one model, which is trained from the bundled patients."""

from django.db import transaction

from predictor.learning.options import TrainingOptions
from predictor.models import DiagnosticModel, User
from predictor.models.diagnostic_model import DEFAULT_MODEL
from predictor.services.datasets import datasets
from predictor.services.lifecycle import activation, training
from predictor.services.lifecycle.recalibration import CHEST_PAIN_CLINIC
from predictor.services.versions import versions


@transaction.atomic
def train() -> None:
    """Trains the first model, with the search that the paper used, and makes it live."""
    new = training.train_here(
        [datasets.add_bundled()], TrainingOptions(search="pso", fitness="cfs", start="cases")
    )
    version = versions.add(user=None, model=DiagnosticModel.objects.create(name=DEFAULT_MODEL), new=new)
    activation.activate(user=None, version=version)


def shift_to_chest_pain_clinic(*, user: User) -> None:
    """Gives the first model the guideline's start, unless anyone has already changed it."""
    live = DiagnosticModel.objects.get(name=DEFAULT_MODEL).live_version
    if live and not live.trained_by_id and not live.calibration and not live.shifted:
        run = training.recalibrate(user=user, version=live, target=CHEST_PAIN_CLINIC)
        if run.version:
            activation.activate(user=user, version=run.version, reason="Chosen when the site was set up.")
