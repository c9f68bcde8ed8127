"""Testing a version on a dataset that it was not trained from."""

from django.db import transaction

from predictor import jobs
from predictor.learning.validation.evaluation import evaluate
from predictor.models import Dataset, ExternalTest, Job, User, Version
from predictor.services import audit, datasets, serving, unseen
from predictor.services.audit import Action
from predictor.services.errors import Conflict

MOST_ROWS_HERE = 5000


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
    version = test.version
    found = unseen.score(
        serving.load(version).stored.classifier,
        version.seen_datasets,
        test.dataset,
        coronary=version.coronary,
        calibrated=version.calibrated,
        on_progress=claim.report,
    )
    test.trained_on, test.unscorable, test.report = found.trained_on, found.unscorable, evaluate(found.scored)
    return test.save
