"""Live versions other than the bundled one, trained by the real pipeline on made-up cases."""

import numpy as np
from django.db import transaction

from predictor.clinical.cases import Cases
from predictor.clinical.finding import NO_YES, Finding, Option
from predictor.learning.options import TrainingOptions
from predictor.models import Dataset, DiagnosticModel
from predictor.services.datasets import datasets
from predictor.services.lifecycle import activation, training
from predictor.services.versions import versions

MARKUP = "<script>alert(1)</script>"
RHYTHMS = ("sinus", "flutter", MARKUP)
RHYTHM_PATIENT = {"findings.rate": "148", "findings.axis": "left", "findings.ward": "ward_3"}


def make_live(name, dataset, **options):
    new = training.train_here([dataset], TrainingOptions(**{"search": "none"} | options))
    with transaction.atomic():
        model, _ = DiagnosticModel.objects.get_or_create(name=name)
        version = versions.add(user=None, model=model, new=new)
    activation.activate(user=None, version=version, reason="For a test")
    return version


def rhythm_model(user, wards=10):
    """Three classes, findings of its own, and markup wherever a file could put it."""
    rng = np.random.default_rng(0)
    outcomes = np.arange(90) % 3
    findings = (
        Finding("rate", "Ventricular rate", unit="beats/min"),
        Finding("axis", f"Axis {MARKUP}", "category", (Option("left", "Left"), Option(MARKUP, MARKUP))),
        Finding("ward", "Ward", "category", tuple(Option(f"ward_{n}", f"Ward {n}") for n in range(wards))),
        Finding("palpitations", "Palpitations", "boolean", NO_YES),
    )
    values = np.column_stack(
        [
            rng.normal(80 + 40 * outcomes, 22).round(),
            rng.random(90) < 0.3 + 0.2 * outcomes,
            rng.integers(wards, size=90),
            rng.random(90) < 0.1 + 0.4 * outcomes,
        ]
    )
    dataset = Dataset(name="rhythms", outcome_name="Rhythm", population=f"Ward {MARKUP}", created_by=user)
    return make_live(
        "rhythm",
        datasets.confirm(user=user, dataset=dataset, cases=Cases(findings, values, RHYTHMS, outcomes)),
    )
