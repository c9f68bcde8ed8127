"""Finds the confirmed datasets that came from the same source as an upload."""

from contextlib import suppress

from django.db.models import QuerySet

from predictor.models import Dataset
from predictor.services.datasets import codebooks, datasets
from predictor.tables.codebook import naming
from predictor.tables.codebook.record import Codebook
from predictor.tables.problems import Refusal
from predictor.tables.review.answers import Answers
from predictor.tables.review.precedent import ConfirmedFile
from predictor.tables.review.reading import Reading

MOST_EXPORTS = 12  # three years of quarters, or one of months


def of(read: codebooks.Read) -> list[Dataset]:
    """Returns the earlier exports of one outcome: first those with equal headers, and then the newest."""
    equal: list[int] = []
    similar: list[int] = []
    for pk, stored in _confirmed().order_by("-confirmed_at").values_list("pk", "codebook").iterator():
        with suppress(Refusal):  # the file is not in that codebook's encoding
            table = codebooks.table_for(read, codebook := Codebook.from_json(stored or {}))
            if naming.is_later_export(table, codebook := naming.respelt(codebook, table)):
                same = codebook.headers == {column.source for column in table.columns}
                (equal if same else similar).append(pk)
    wanted = (equal + similar)[:MOST_EXPORTS]
    found = sorted(_confirmed().filter(pk__in=wanted), key=lambda each: wanted.index(each.pk))
    return [each for each in found if datasets.same_outcome(each, found[0])]


def as_confirmed_file(dataset: Dataset) -> ConfirmedFile:
    """Describes a dataset for the review. Its hidden findings are omitted, so that they are screened anew."""
    codebook, answers = Codebook.from_json(dataset.codebook), Answers.from_json(dataset.answers)
    shown = [finding for finding in dataset.findings if finding.name not in datasets.hidden_in(dataset)]
    return ConfirmedFile(codebook, shown, answers, dataset.read_as or Reading())


def _confirmed() -> QuerySet[Dataset]:
    return codebooks.offered().filter(codebook_confirmed=True, reading__isnull=False).defer(None)
