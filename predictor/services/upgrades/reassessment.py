"""After an upgrade, a waiting patient is marked if today's rules would give them a graver answer."""

from itertools import islice

import numpy as np

from predictor.clinical.diagnosis import BANDS
from predictor.clinical.next_step import SOON, URGENCIES
from predictor.models import DiagnosticModel, WorkUp
from predictor.models.work_up import WorkUpStatus
from predictor.services.assessment import scoring
from predictor.services.errors import Invalid, Unavailable
from predictor.services.versions import serving
from predictor.services.versions.serving import LoadedVersion
from predictor.services.work_ups import amendments

ROWS_AT_A_TIME = 500


def mark(model: DiagnosticModel) -> int:
    """Marks each work-up with no outcome whose diagnosis would be higher, or whose next step is urgent.

    Returns their number. A model that is out of service is judged by the version that was live last.
    """
    try:
        version = serving.load(model.current_version)
    except Unavailable:  # then nothing can be assessed with it either, and "Needs attention" says so
        return 0
    waiting = WorkUp.objects.filter(version__model=model, status=WorkUpStatus.OPEN, closed="")
    keys, marked = iter(list(waiting.values_list("pk", flat=True))), 0
    while page := list(islice(keys, ROWS_AT_A_TIME)):
        work_ups = WorkUp.objects.filter(pk__in=page).select_related("latest").defer("latest__answer")
        graver = _graver(version, list(work_ups))
        marked += WorkUp.objects.bulk_update(graver, ["needs_reassessment", "urgency"])
    return marked


def _graver(version: LoadedVersion, work_ups: list[WorkUp]) -> list[WorkUp]:
    """Marks and returns the graver work-ups, unsaved. An urgent one takes its new place on the worklist."""
    patients = np.array([_codes(version, each) for each in work_ups])
    results = version.scorer.score(patients)
    assert results.decisions
    higher = results.diagnoses > [BANDS.index(each.diagnosis) for each in work_ups]
    for work_up, is_higher, urgency in zip(work_ups, higher, results.decisions.urgencies, strict=True):
        work_up.needs_reassessment = bool(is_higher or urgency <= SOON)
        if urgency <= SOON:
            work_up.urgency = URGENCIES[urgency]
    return [each for each in work_ups if each.needs_reassessment]


def _codes(version: LoadedVersion, work_up: WorkUp) -> list[float]:
    """Returns the work-up's latest findings as the version's codes."""
    findings = amendments.carried(version, amendments.latest_findings(work_up))
    try:
        return scoring.encode(version, findings, known_disease=work_up.known_disease)
    except Invalid as invalid:  # a value that only an earlier version took counts as not recorded
        refused = {error.field for error in invalid.errors}
        kept = {name: value for name, value in findings.items() if f"findings.{name}" not in refused}
        return scoring.encode(version, kept, known_disease=work_up.known_disease)
