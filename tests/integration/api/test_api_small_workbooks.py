from unittest import mock

from django.core.files.uploadedfile import SimpleUploadedFile

from predictor.services.assessment import batches
from predictor.services.datasets import uploads
from predictor.services.versions import serving
from predictor.tables.formats import child_process
from tests.unit.tables.samples import as_xlsx, patients, rows_of


def test_a_small_workbook_is_opened_once(admin, api):
    content, model = as_xlsx(rows_of(patients(40))), serving.live("coronary")
    with mock.patch.object(child_process, "run", wraps=child_process.run) as started:
        batch = batches.submit(user=admin, model=model, file=SimpleUploadedFile("a.xlsx", content))
        assert (batch.summary["rows"], started.call_count) == (40, 1)
        dataset = uploads.upload(user=admin, file=SimpleUploadedFile("a.xlsx", content))
        assert (dataset.read_as.rows, started.call_count) == (40, 2)
