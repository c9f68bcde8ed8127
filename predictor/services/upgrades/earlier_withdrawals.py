"""The columns of a dataset that an earlier release withdrew are removed from stored assessments.

That release blanked the dataset's list of columns, so they are recognised as those that no dataset has now.
"""

import re

from predictor.clinical.known import KNOWN
from predictor.models import Dataset, DiagnosticModel, Prediction
from predictor.services import storage
from predictor.services.lifecycle import withdrawn_columns


def remove_columns(model: DiagnosticModel) -> None:
    if not model.versions.filter(datasets__withdrawn_at__isnull=False).exists():
        return
    # These hold a known finding's label as the earlier release worded it.
    described = (*Dataset.objects.only("columns"), *model.versions.only("columns"))
    kept = [*(each.to_json() for each in KNOWN.values()), *(it for each in described for it in each.columns)]
    kept_names, kept_labels = {each["name"] for each in kept}, {each["label"] for each in kept}
    names: set[str] = set()
    labels: set[str] = set()
    assessments = Prediction.objects.filter(version__model=model).order_by()
    for findings, answer in assessments.values_list("findings", "answer").iterator():
        names |= {*findings, *answer["missing"]} - kept_names
        if findings.keys() - kept_names:  # a warning names only a finding that was recorded
            labels.update(it for each in answer["warnings"] for it in re.findall("“(.*)”", each["message"]))
    withdrawn_columns.remove(model.versions.all(), names=names, labels=labels - kept_labels)
    storage.purge_deleted_rows()
