"""Testing a version on a dataset that it was not trained from."""

import numpy as np
from django.db import transaction

from predictor import jobs
from predictor.clinical.cases import Incompatible
from predictor.learning.validation import metrics
from predictor.models import Dataset, ExternalTest, Job, User, Version
from predictor.services import audit, datasets, scoring, serving
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid

MOST_ROWS_HERE = 5000
ROWS_AT_A_TIME = 20_000


def start(*, user: User, version: Version, dataset: Dataset) -> ExternalTest:
    """A small test is finished on return, and a large one is left to a worker. Its job says which."""
    if version.withdrawn or dataset.status != Dataset.Status.READY:
        raise Conflict(
            "Only a confirmed dataset can be tested, and only with a version that is not withdrawn."
        )
    datasets.check_same_outcome(version, dataset)
    here = dataset.rows + version.rows <= MOST_ROWS_HERE
    with transaction.atomic():
        job = jobs.submit(user=user, kind=Job.Kind.EXTERNAL_TEST, here=here)
        test = ExternalTest.objects.create(job=job, version=version, dataset=dataset)
        audit.record(user, Action.TESTED, f"{version} on {datasets.audit_name(dataset)}")
    if here:
        jobs.run_here(job)
    return ExternalTest.objects.get(pk=test.pk)


def work(claim: jobs.Claim) -> jobs.Store:
    test = ExternalTest.objects.get(job=claim.step.job)
    model, cases = serving.load(test.version), datasets.cases_of(test.dataset)
    # The version keeps only its own findings, which are too coarse to recognise a patient by.
    known = np.zeros(len(cases), dtype=bool)
    for source in test.version.datasets.all():
        known |= True if source == test.dataset else datasets.also_in(cases, datasets.cases_of(source))
    try:
        cases = cases.rows(~known).recode(model.findings, model.outcome.classes)
    except Incompatible as error:
        raise Invalid(str(error)) from error
    scorable = ~scoring.unscorable(cases.values)
    test.trained_on, test.unscorable = int(known.sum()), int((~scorable).sum())
    cases = cases.rows(scorable)
    if not len(cases):
        raise Invalid(
            f"No patient is left to test: the version was trained on {test.trained_on:,} of them, "
            f"and {test.unscorable:,} have none of its findings."
        )
    probabilities = []
    for start in range(0, len(cases), ROWS_AT_A_TIME):
        claim.report(start / len(cases))
        probabilities.append(
            model.stored.classifier.probabilities(cases.values[start : start + ROWS_AT_A_TIME])
        )
    test.report = metrics.evaluate(cases.outcomes, np.concatenate(probabilities))
    return test.save
