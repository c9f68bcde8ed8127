from unittest import mock

import psutil
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from predictor import jobs
from predictor.models import Step
from predictor.services.assessment import batches
from predictor.services.datasets import uploads
from predictor.services.versions import serving
from predictor.tables.formats import child_process
from tests.packed_files import ods_of_repeats
from tests.unit.tables.samples import as_xlsx, patients, rows_of


def test_a_small_workbook_is_opened_once(admin, api):
    content, model = as_xlsx(rows_of(patients(40))), serving.live("coronary")
    with mock.patch.object(child_process, "run", wraps=child_process.run) as started:
        batch = batches.submit(user=admin, model=model, file=SimpleUploadedFile("a.xlsx", content))
        assert (batch.summary["rows"], started.call_count) == (40, 1)
        dataset = uploads.upload(user=admin, file=SimpleUploadedFile("a.xlsx", content))
        assert (dataset.read_as.rows, started.call_count) == (40, 2)


def test_a_batch_whose_reader_is_killed_is_tried_again(admin, api):
    def kill_then_read(*arguments, records=child_process.records):
        for child in psutil.Process().children():
            if child.status() != psutil.STATUS_ZOMBIE and child.cmdline()[-1:] == ["sheets"]:
                child.kill()
        return records(*arguments)

    file = SimpleUploadedFile("a.ods", ods_of_repeats(10_000))
    with mock.patch.object(child_process, "records", kill_then_read):
        batch = batches.submit(user=admin, model=serving.live("coronary"), file=file)
        jobs.run_due()
    steps = Step.objects.filter(job=batch.job)
    assert list(steps.values_list("status", "attempt")) == [("queued", 1)]
    steps.update(not_before=timezone.now())
    jobs.run_due()
    assert batches.find(user=admin, key=batch.pk).summary["rows"] == 10_000
