"""Each chain of assessments becomes a work-up, with the chain's id and no team."""

from collections.abc import Iterator
from itertools import groupby, islice, pairwise
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models
from django.utils import timezone

from predictor.clinical.references import is_example, search_key

ROWS_AT_A_TIME = 2000
PROTECT = django.db.models.deletion.PROTECT


def make_work_ups(apps: Any, schema_editor: Any) -> None:
    prediction, work_up, outcome = (
        apps.get_model("predictor", name) for name in ("Prediction", "WorkUp", "ConfirmedOutcome")
    )
    outcomes = {each.work_up: each for each in outcome.objects.all()}
    columns = [
        "id",
        "work_up",
        "previous_id",
        "user_id",
        "version_id",
        "created_at",
        "entered_reference",
        "diagnosis",
    ]
    rows = prediction.objects.order_by("work_up", "created_at").values_list(*columns, named=True)
    moved: dict[Any, list[Any]] = {}

    def work_ups() -> Iterator[Any]:
        for key, chain in groupby(rows.iterator(), lambda row: row.work_up):
            assessments = sorted(chain, key=lambda row: row.id != key)
            own, unseen = _parted(assessments)
            if unseen:
                moved[key] = [own, unseen]
            for part in filter(None, [own, unseen]):
                yield work_up(**_described(part, confirmed=key in outcomes, parted=bool(unseen)))

    made = work_ups()
    while page := list(islice(made, ROWS_AT_A_TIME)):
        work_up.objects.bulk_create(page)

    for key, parts in moved.items():
        prediction.objects.filter(pk__in=[row.id for row in parts[1]]).update(work_up=parts[1][0].id)
        if stated := outcomes.get(key):  # nobody said whose it is, so each part keeps it until it is settled
            for part in parts:
                before = [row for row in part if row.created_at <= stated.recorded_at]
                stated.work_up, stated.prediction_id = part[0].id, (before[-1] if before else part[0]).id
                stated.save()

    source = prediction.objects.filter(pk=models.OuterRef("prediction"))
    outcome.objects.update(
        assessed_at=models.Subquery(work_up.objects.filter(pk=models.OuterRef("pk")).values("created_at")),
        **{name: models.Subquery(source.values(name)) for name in ("version", "diagnosis", "probability")},
    )
    schema_editor.connection.check_constraints()


def _parted(chain: list[Any]) -> tuple[list[Any], list[Any]]:
    """What an admin entered under another reference may be a patient whom the chain's maker could not see.

    An upgrade widens nobody's view, so those assessments become a work-up of that admin's.
    """
    maker = chain[0].user_id
    known = {"", *(search_key(row.entered_reference) for row in chain if row.user_id == maker)}
    unseen = [row for row in chain if len(known) > 1 and search_key(row.entered_reference) not in known]
    return [row for row in chain if row not in unseen], unseen


def _described(assessments: list[Any], *, confirmed: bool, parted: bool) -> dict[str, Any]:
    first, latest = assessments[0], assessments[-1]
    entered = {search_key(row.entered_reference): row.entered_reference for row in assessments}
    entered.pop("", None)
    reference, unsettled = next(iter(entered.values()), ""), ""
    if parted or len(entered) > 1:
        unsettled = "references"
    elif any(later.previous_id != earlier.id for earlier, later in pairwise(assessments)):
        unsettled = "branches"
    return {
        "id": first.id,
        "user_id": first.user_id,
        "reference": reference,
        "search_key": "\n".join(entered),
        "status": "example" if is_example(reference) else "confirmed" if confirmed else "open",
        "unsettled": unsettled,
        "marked_at": timezone.now() if unsettled else None,
        "created_at": first.created_at,
        "latest_id": latest.id,
        "updated_at": latest.created_at,
        "version_id": latest.version_id,
        "diagnosis": latest.diagnosis,
    }


def _link(to: str, related_name: str = "+", **options: Any) -> models.ForeignKey:
    options = {"on_delete": PROTECT, **options}
    return models.ForeignKey(to, db_index=False, related_name=related_name, **options)


def _choice(*values: str, blank: bool = False) -> models.CharField:
    return models.CharField(max_length=16, blank=blank, choices=[(each, each.title()) for each in values])


METHODS = [("ct", "CT coronary angiography"), ("invasive", "Invasive angiography")]


class Migration(migrations.Migration):
    dependencies = [("predictor", "0010_batch_file_name_and_codebook")]

    operations = [
        migrations.CreateModel(
            name="WorkUp",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("user", _link(settings.AUTH_USER_MODEL)),
                ("team", _link("predictor.team", null=True, on_delete=django.db.models.deletion.SET_NULL)),
                ("reference", models.CharField(blank=True, max_length=100)),
                ("search_key", models.TextField(blank=True)),
                ("status", _choice("open", "confirmed", "example", "void")),
                ("void_reason", models.TextField(blank=True)),
                ("unsettled", _choice("branches", "references", blank=True)),
                ("marked_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField()),
                ("latest", _link("predictor.prediction", db_constraint=False)),
                ("updated_at", models.DateTimeField()),
                ("version", _link("predictor.version", "work_ups")),
                ("diagnosis", models.TextField()),
            ],
            options={"ordering": ["-updated_at"]},
        ),
        migrations.RemoveIndex("prediction", "own_history"),
        migrations.RemoveIndex("prediction", "whole_history"),
        migrations.RemoveIndex("prediction", "prediction_use"),
        migrations.RenameField("prediction", "reference", "entered_reference"),
        migrations.RenameField("prediction", "chain", "work_up"),
        migrations.RenameField("confirmedoutcome", "chain", "work_up"),
        migrations.AddField(
            "confirmedoutcome", "method", models.CharField(blank=True, choices=METHODS, max_length=16)
        ),
        migrations.AddField("confirmedoutcome", "version", _link("predictor.version", null=True)),
        migrations.AddField("confirmedoutcome", "diagnosis", models.TextField(null=True)),
        migrations.AddField("confirmedoutcome", "probability", models.FloatField(null=True)),
        migrations.AddField("confirmedoutcome", "assessed_at", models.DateTimeField(null=True)),
        migrations.RunPython(make_work_ups),
        migrations.AlterField("prediction", "work_up", _link("predictor.workup", "assessments")),
        migrations.AlterField(
            "confirmedoutcome",
            "work_up",
            models.OneToOneField(
                "predictor.workup", PROTECT, primary_key=True, related_name="confirmed", serialize=False
            ),
        ),
        migrations.AlterField("confirmedoutcome", "version", _link("predictor.version")),
        migrations.AlterField("confirmedoutcome", "diagnosis", models.TextField()),
        migrations.AlterField("confirmedoutcome", "probability", models.FloatField()),
        migrations.AlterField("confirmedoutcome", "assessed_at", models.DateTimeField()),
        migrations.AddIndex(
            "workup",
            models.Index(
                fields=["updated_at"], condition=models.Q(marked_at__isnull=False), name="to_settle"
            ),
        ),
        *(
            migrations.AddIndex(table, models.Index(fields=fields.split(), name=name))
            for table, name, fields in [
                ("workup", "worklist", "updated_at status user team diagnosis unsettled search_key"),
                ("workup", "work_ups_in_use", "version created_at status diagnosis"),
                ("prediction", "work_up_history", "work_up created_at diagnosis"),
                ("prediction", "site_history", "created_at diagnosis work_up"),
                ("confirmedoutcome", "outcomes_in_use", "version assessed_at"),
            ]
        ),
    ]
