"""Lists the concerns about a version, makes it live, and retires its model."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from predictor.clinical.known import KNOWN
from predictor.learning.validation.verdicts import likely_leak, no_better_than_chance
from predictor.models import Activation, DiagnosticModel, User, Version
from predictor.services import audit
from predictor.services.audit import Action
from predictor.services.errors import Conflict, Invalid
from predictor.services.evaluation import comparisons
from predictor.services.evaluation.evidence import Evidence
from predictor.services.versions import serving, versions

CAN_RUN_BACKWARDS = (
    "It is the paper's KNN, whose estimate can fall when a finding gets worse, and is not calibrated."
)
LACKS_THE_CHAIN = (
    "It is from an earlier release, and its estimate leaves out any calcium score, scan or risk factor that "
    "its own cases lack. Recalibrating or retraining it gives a version that counts them."
)
DIRECTION_UNCHECKED = (
    "Nothing could check which way round its outcome is, as no known finding clearly goes with it. If "
    "disease and no disease were confirmed the wrong way round, every estimate is backwards. Read whom it "
    "rates highest and lowest."
)


def concerns(version: Version) -> list[str]:
    """Returns what an admin must give a reason to override, to make the version live now.

    A rollback must be quick, so once a version has been live, its own validation needs no reason again.
    """
    if version.barred or version.is_live:
        return []
    found = [*_method_flaws(version), *map(str, Evidence(version).failures)]
    if version.activations.exists():
        return found
    found += _validation_flaws(version)
    if _drops_recalibration(version):
        found.append(
            "The live version is recalibrated and this one is not, though they share cases. Its estimates "
            "may be far too high or too low for your patients, so recalibrate it first."
        )
    if (comparison := comparisons.with_live(version)) and comparison.verdict == "worse":
        found.append(f"It is worse than the live version. {comparison.summary}")
    return found


def flaws(version: Version) -> list[str]:
    """Returns what is wrong with the version itself. Going live takes none of these away."""
    return [*_method_flaws(version), *_validation_flaws(version)]


def activate(*, user: User | None, version: Version, reason: str = "") -> bool:
    """Makes a version live, which also brings a retired model back. Returns False if it already was."""
    versions.require_usable(version)
    serving.load(version)  # a damaged one is refused here, not at the bedside
    if not version.activations.exists():  # a rollback waits for no comparison
        comparisons.with_live(version)  # it can take seconds, so it is stored before anything is locked
    with transaction.atomic():
        model = DiagnosticModel.objects.select_for_update().get(pk=version.model_id)
        version.refresh_from_db()
        version.model = model
        versions.require_usable(version)
        if version.is_live:
            return False
        if (found := concerns(version)) and not reason.strip():
            raise Invalid(f"{' '.join(found)} Give a reason for making it live.", field="reason")
        versions.check_fit(model, list(version.datasets.all()))
        model.live_version = version
        model.revision += 1
        model.save()
        Activation.objects.create(version=version, user=user, reason=reason.strip(), overridden=found)
        audit.record(user, Action.ACTIVATED, version)
    return True


@transaction.atomic
def retire(*, user: User | None, model: DiagnosticModel, reason: str = "", only: int | None = None) -> bool:
    """Takes the model out of service. Returns False if it already was.

    `only` is the number of the version that the admin saw live.
    """
    model.refresh_from_db(from_queryset=DiagnosticModel.objects.select_for_update())
    if not (live := model.live_version):
        return False
    if only not in (None, live.number):
        raise Conflict(f"Version {live.number} was made live meanwhile, so nothing was retired.")
    model.live_version = None
    model.save()
    Activation.objects.filter(pk=live.activations.all()[0].pk).update(
        retired_by=user, retired_at=timezone.now(), retirement_reason=reason.strip()
    )
    audit.record(user, Action.RETIRED, live)
    return True


def retirements() -> QuerySet[Activation]:
    """Returns the activation that was ended, for each model that is now out of service."""
    later = Activation.objects.filter(version__model=OuterRef("version__model"), pk__gt=OuterRef("pk"))
    ended = Activation.objects.filter(~Exists(later), retired_at__isnull=False)
    return ended.select_related("version__model", "retired_by")


def history(model: DiagnosticModel) -> QuerySet[Activation]:
    return Activation.objects.filter(version__model=model).select_related("version", "user", "retired_by")


def _method_flaws(version: Version) -> Iterator[str]:
    if version.coronary and not version.chained:
        yield LACKS_THE_CHAIN if version.calibrated else CAN_RUN_BACKWARDS


def _validation_flaws(version: Version) -> Iterator[str]:
    if version.backwards:
        labels = ", ".join(KNOWN[name].label for name in version.backwards)
        yield (
            f"Its outcome runs against these known findings: {labels}. Patients with worse values had less "
            "disease, so the outcome or a code was probably confirmed the wrong way round."
        )
    elif not version.direction_checked:
        yield DIRECTION_UNCHECKED
    if no_better_than_chance(version.report):
        yield "It may be no better than chance: the interval of its AUC reaches down to 0.5."
    if likely_leak(version.report, version.outcome):
        yield "Its figures are too good to believe: a column probably gives the outcome away."


def _drops_recalibration(version: Version) -> bool:
    live = version.model.live_version
    if not live or not (live.calibration or live.shifted) or version.calibration or version.shifted:
        return False
    return not set(version.datasets.all()).isdisjoint(live.datasets.all())
