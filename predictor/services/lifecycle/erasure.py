"""An admin can erase a patient's work-up for good.

The rows to delete are found by following foreign keys, so a new table that refers to a work-up, or to any of
its rows, is erased with it and needs no code here.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

import orjson
from django.apps import apps
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import models, transaction
from django.db.models import QuerySet

from predictor.clinical import references
from predictor.models import Batch, Dataset, Prediction, RecordLink, User, WorkUp
from predictor.models.work_up import WorkUpStatus
from predictor.services import audit, encryption, storage
from predictor.services.assessment import batches
from predictor.services.audit import Action
from predictor.services.errors import NotFound, Unavailable
from predictor.services.work_ups import merging, outdated_cases

Table = type[models.Model]


@dataclass(frozen=True)
class Extent:
    """The extent says what erasing a work-up would take with it, and what it would leave."""

    merged: list[WorkUp]  # duplicates that were merged into it, which go too
    batches: list[UUID]  # batches whose results have its reference, which go too
    others: list[WorkUp]  # other work-ups with its reference, which stay
    datasets: list[Dataset]  # datasets that keep its findings, without the reference
    waiting_files: int  # unconfirmed uploads and unscored batches, which are not searched


def extent(work_up: WorkUp) -> Extent:
    merged = _merged_into(work_up)
    whole = [work_up, *merged]
    namesakes = WorkUp.objects.filter(search_key__in=_search_keys(whole))
    return Extent(
        merged=merged,
        batches=_batches_naming({each.reference for each in whole}),
        others=list(namesakes.exclude(pk__in=[each.pk for each in whole])),
        datasets=outdated_cases.datasets_holding([each.pk for each in whole]),
        waiting_files=sum(table.objects.filter(upload__isnull=False).count() for table in (Dataset, Batch)),
    )


def erase(*, user: User, work_up: WorkUp) -> None:
    """Erases the work-up with all that `extent` says goes too. Only the audit trail keeps its id."""
    whole = [work_up, *_merged_into(work_up)]
    holding_reference = _batches_naming({each.reference for each in whole})
    with transaction.atomic():
        batches.erase(Batch.objects.filter(pk__in=holding_reference))
        _forget_searches(_search_keys(whole))
        launched = _forget_launches(whole)
        if not (tables := delete(user=user, chosen=WorkUp.objects.filter(pk__in=[it.pk for it in whole]))):
            raise NotFound("This work-up has already been erased.")
    purge(tables | {Session, launched})


@transaction.atomic
def delete(*, user: User | None, chosen: QuerySet[WorkUp]) -> set[Table]:
    """Deletes the work-ups and their rows in every table. Returns the tables that lost rows, for `purge`."""
    keys = list(chosen.select_for_update().values_list("pk", flat=True))
    for key in keys:  # the assessments' ids are what ties their events to the work-up from now on
        later = Prediction.objects.filter(work_up=key).exclude(pk=key).values_list("pk", flat=True)
        audit.record(user, Action.ERASED, " ".join(map(str, [key, *later])))
    return set(_delete_with_dependants(WorkUp.objects.filter(pk__in=keys)))


def purge(tables: set[Table]) -> None:
    """Clears the database's files of deleted rows. Assessments hold no identifier, and are not rewritten."""
    storage.purge_deleted_rows(tables - {Prediction})


def _delete_with_dependants(rows: QuerySet, owners: Sequence[Table] = ()) -> Iterator[Table]:
    """Deletes whatever refers to the rows, whatever its `on_delete`, and then them. Yields each table hit."""
    owners = [*owners, rows.model]
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if not isinstance(relation, models.ManyToOneRel):
            continue
        table, key = relation.field.model, relation.field.name
        referring = table._base_manager.filter(**{f"{key}__in": rows})
        if table not in owners:
            yield from _delete_with_dependants(referring, owners)
        elif relation.field.null:  # such as an assessment of another work-up, which amended one of these
            referring.update(**{key: None})
    if rows._raw_delete(rows.db):  # `delete` would refuse, as a work-up and its assessment protect each other
        yield rows.model


def _merged_into(work_up: WorkUp) -> list[WorkUp]:
    void = WorkUp.objects.filter(status=WorkUpStatus.VOID, void_reason=merging.VOID_REASON.format(work_up.pk))
    return [each for duplicate in void for each in (duplicate, *_merged_into(duplicate))]


def _search_keys(work_ups: Sequence[WorkUp]) -> set[str]:
    return {key for work_up in work_ups for key in work_up.search_key.splitlines()}


def _batches_naming(wanted: set[str]) -> list[UUID]:
    """Returns the batches with a row of results for any of these references. It is each row's second cell."""
    cells = [re.escape(reference.replace('"', '""').encode()) for reference in wanted if reference]
    row = re.compile(rb"""\n\d+,"?'?(?:%b)"?,""" % b"|".join(cells), re.IGNORECASE)
    scored = Batch.objects.only("results") if cells else []
    return [batch.pk for batch in scored if row.search(batches.results_of(batch) or b"")]


def _forget_searches(search_keys: set[str]) -> None:
    """Removes each worklist search for this patient from the sessions that remember it."""
    for session in Session.objects.select_for_update():
        held = session.get_decoded()
        searches = held.get("searches", {})
        kept = {
            ticket: text
            for ticket, text in searches.items()
            if not any(references.search_key(text) in key for key in search_keys)
        }
        if kept != searches:
            session.session_data = SessionStore().encode(held | {"searches": kept})
            session.save()


def _forget_launches(work_ups: Sequence[WorkUp]) -> Table:
    """Deletes the patient's charts that sessions hold from a launch, and returns their table."""
    table = apps.get_model("ehr", "LaunchedChart")  # by name, since `predictor.ehr` is a layer above this one
    charts = set(RecordLink.objects.filter(work_up__in=work_ups).values_list("system", "patient_id"))
    for launch in table.objects.all() if charts else ():
        with suppress(Unavailable):  # it was sealed under an earlier secret key, so nobody can read it
            chart = orjson.loads(encryption.unseal(launch.sealed))
            if (chart["system_id"], chart["patient_id"]) in charts:
                launch.delete()
    return table
