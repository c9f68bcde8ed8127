"""Compresses the results of the batches that have not yet expired, as all results are now stored."""

import zlib
from typing import Any

from django.db import migrations


def compress_results(apps: Any, schema_editor: Any) -> None:
    batches, blobs = (apps.get_model("predictor", table).objects for table in ("Batch", "Blob"))
    for key in list(batches.exclude(results=None).values_list("results", flat=True)):
        blobs.filter(pk=key).update(content=zlib.compress(blobs.get(pk=key).content, 1))


class Migration(migrations.Migration):
    dependencies = [("predictor", "0032_encode_answers_quickly")]

    operations = [migrations.RunPython(compress_results)]
