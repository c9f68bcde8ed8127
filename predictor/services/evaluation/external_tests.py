"""An external test scores a version on a dataset that it was not trained from."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from predictor import jobs
from predictor.clinical.known import KNOWN
from predictor.learning.validation.evaluation import evaluate
from predictor.models import Blob, Dataset, ExternalTest, Job, User, Version
from predictor.models.job import UNFINISHED, JobStatus
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.datasets import datasets
from predictor.services.errors import Conflict, Invalid, NotFound
from predictor.services.evaluation import unseen_patients
from predictor.services.evaluation.patient_scores import PatientScores
from predictor.services.versions import serving, versions


def of(*tested: Version) -> QuerySet[ExternalTest]:
    """Returns all the tests of these versions, newest first."""
    tests = ExternalTest.objects.filter(version__in=tested)
    tests = tests.select_related("version__model", "job__user", "dataset", "taken_down_by")
    return tests.defer("dataset__reading", "dataset__codebook", "dataset__form_data")


def find(version: Version, pk: int) -> ExternalTest:
    if test := of(version).filter(pk=pk).first():
        return test
    raise NotFound("There is no such test.")


def standing(*tested: Version) -> list[ExternalTest]:
    """Returns each version's latest test on each dataset, of those that finished and are not taken down."""
    finished = of(*tested).filter(report__isnull=False, taken_down_at=None).reverse()
    return list({(test.version_id, test.dataset_id): test for test in finished}.values())


def testable_on(version: Version) -> Iterable[Dataset]:
    seen = version.seen_datasets
    return [each for each in datasets.ready() if each not in seen and datasets.same_outcome(version, each)]


def start(*, user: User, version: Version, dataset: Dataset) -> ExternalTest:
    """Starts a test. A small one has finished on return, and a large one is left to a worker."""
    versions.require_usable(version)
    datasets.require_ready(dataset)
    datasets.check_same_outcome(version, dataset)
    here = versions.needs_no_worker(version, dataset)
    with transaction.atomic():
        job = jobs.submit(user=user, kind=Job.Kind.EXTERNAL_TEST, here=here)
        test = ExternalTest.objects.create(job=job, version=version, dataset=dataset)
        audit.record(user, Action.TESTED, audit_name(test))
    if here:
        jobs.run_here(job)
    return find(version, test.pk)


def work(claim: jobs.Claim) -> jobs.Store:
    test = ExternalTest.objects.get(job=claim.step.job)
    version = test.version
    scorer = serving.load(version).scorer
    patients = unseen_patients.select(scorer, version.seen_datasets, test.dataset)
    scored = unseen_patients.score(scorer, patients.cases, claim.report)
    report = evaluate(scored)
    scores = PatientScores(patients.rows, scored.probabilities, scored.bands).to_bytes()

    def store() -> None:
        ExternalTest.objects.filter(pk=test.pk).update(
            report=report,
            scores=Blob.objects.create(content=scores),
            trained_on=patients.trained_on,
            unscorable=patients.unscorable,
            overlap_known=patients.overlap_known,
        )

    return store


@transaction.atomic
def take_down(*, user: User, test: ExternalTest, reason: str) -> None:
    """Hides a test from clinicians and stops its alert. The report still lists it, with the reason.

    Its repeats on the same dataset have the same figures, so they go with it.
    """
    if not reason.strip():
        raise Invalid("Say why it is taken down.", field="reason")
    if not test.report:
        raise Conflict("This test has no result to take down.")
    repeats = test.version.external_tests.filter(dataset=test.dataset_id, report__isnull=False)
    if test.taken_down_at or not repeats.filter(taken_down_at=None).update(
        taken_down_at=timezone.now(), taken_down_by=user, take_down_reason=reason.strip()
    ):
        raise Conflict("This test has already been taken down.")
    audit.record(user, Action.TEST_TAKEN_DOWN, audit_name(test))


def erase(dataset: Dataset) -> None:
    """Deletes the per-patient scores of tests that used a dataset, and keeps their aggregate figures.

    Call it in the transaction that withdraws the dataset.
    """
    touched = ExternalTest.objects.filter(Q(dataset=dataset) | Q(version__in=dataset.versions.values("pk")))
    for job in Job.objects.filter(externaltest__in=touched, status__in=UNFINISHED).order_by("pk"):
        jobs.end(job, JobStatus.FAILED, versions.WITHDRAWN)
    # A refusal may quote the file's columns or outcomes.
    Job.objects.filter(externaltest__in=touched, status=JobStatus.FAILED).update(error=versions.WITHDRAWN)
    Blob.erase(*touched.values_list("scores", flat=True))
    for test in touched.exclude(dataset=dataset).filter(report__isnull=False):
        assert test.report
        # The shares stay, as they decide whether the test could judge. The names came from the file.
        missing = {
            name if name in KNOWN else f"withdrawn_finding_{number}": share
            for number, (name, share) in enumerate(test.report["missing"].items(), 1)
        }
        ExternalTest.objects.filter(pk=test.pk).update(report=test.report | {"missing": missing})


def audit_name(test: ExternalTest) -> str:
    return f"{test.version} on {datasets.audit_name(test.dataset)}"
