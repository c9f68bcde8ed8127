"""Indexes the audit trail by the ids in its subjects. The index is append-only, like the trail."""

import re

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER audit_index_no_{change} BEFORE {change} ON predictor_auditmention "
        "BEGIN SELECT RAISE(ABORT, 'The audit trail is append-only.'); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON predictor_auditmention "
        "EXECUTE FUNCTION refuse_audit_change()"
    ],
}


def index_events(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    left = events = (
        apps.get_model("predictor", "AuditEvent").objects.order_by("pk").values_list("pk", "subject")
    )
    with schema_editor.connection.cursor() as cursor:
        while page := list(left[:2000]):
            mentions = [(pk, key.replace("-", "")) for pk, subject in page for key in ID.findall(subject)]
            cursor.executemany(
                'INSERT INTO predictor_auditmention (event_id, "key") VALUES (%s, %s)', mentions
            )
            left = events.filter(pk__gt=page[-1][0])
    for statement in TRIGGERS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0020_outcomes_become_results"),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditMention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.UUIDField()),
            ],
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(fields=["action", "actor", "at"], name="events_of_a_kind"),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(
                condition=models.Q(("previous__isnull", False)), fields=["previous"], name="amendments"
            ),
        ),
        migrations.AddField(
            model_name="auditmention",
            name="event",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="mentions",
                to="predictor.auditevent",
            ),
        ),
        migrations.AddIndex(
            model_name="auditmention",
            index=models.Index(fields=["key", "event"], name="events_naming_an_id"),
        ),
        migrations.RunPython(index_events),
    ]
