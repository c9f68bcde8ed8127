"""Triggers that refuse any change to the audit trail.

SQLite drops a table's triggers when a migration rebuilds it, so one that alters AuditEvent must add them again.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

TRIGGERS = {
    "sqlite": [
        f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON predictor_auditevent "
        "BEGIN SELECT RAISE(ABORT, 'The audit trail is append-only.'); END"
        for change in ("update", "delete")
    ],
    "postgresql": [
        "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'The audit trail is append-only.'; END $$",
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON predictor_auditevent "
        "EXECUTE FUNCTION refuse_audit_change()",
    ],
}


def add_triggers(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for statement in TRIGGERS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("predictor", "0001_initial")]
    operations = [migrations.RunPython(add_triggers)]
