"""Release 0.1.0 let django-axes keep the form of each failed attempt, which could hold a password."""

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def forget_attempts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A flush is PostgreSQL's TRUNCATE, which leaves no dead rows in its files. SQLite overwrites them."""
    operations = schema_editor.connection.ops
    for statement in operations.sql_flush(no_style(), ["axes_accessattempt"], allow_cascade=True):
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("predictor", "0008_teams"), ("axes", "0009_add_session_hash")]
    operations = [migrations.RunPython(forget_attempts)]
