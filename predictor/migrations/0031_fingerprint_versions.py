"""Gives each stored version its fingerprint, and marks the coronary ones that have no known finding."""

from contextlib import suppress
from typing import Any

from django.db import migrations

from predictor.clinical.archive import Unreadable
from predictor.clinical.known import stored_finding


def describe_versions(apps: Any, schema_editor: Any) -> None:
    versions, blobs = (apps.get_model("predictor", table).objects for table in ("Version", "Blob"))
    for version in list(versions.only("coronary", "stored", "recalibrated_from")):
        # Its libraries are slow to import, and a new site has no version.
        from predictor.learning.stored import StoredModel

        # One that is withdrawn or damaged stays related to its own recalibrations alone.
        fingerprint = f"version {version.recalibrated_from_id or version.pk}"
        if content := blobs.filter(pk=version.stored_id).values_list("content", flat=True).first():
            with suppress(Unreadable):
                fingerprint = StoredModel.from_bytes(bytes(content)).fingerprint()
        columns = [column for each in version.datasets.values_list("columns", flat=True) for column in each]
        directed = any(stored_finding(column).direction for column in columns)
        versions.filter(pk=version.pk).update(
            fingerprint=fingerprint, direction_checked=directed or not columns or not version.coronary
        )


class Migration(migrations.Migration):
    dependencies = [("predictor", "0030_keep_the_evidence")]

    operations = [migrations.RunPython(describe_versions, migrations.RunPython.noop)]
