"""Teams, user names that ignore case in every alphabet, and audit actions that need no migration."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from predictor.models.names import name_key


def add_name_keys(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Of users whose names differ only in case, the first gets the key. The others keep their spelling."""
    users = apps.get_model("predictor", "User").objects
    first = {name_key(name): pk for pk, name in users.order_by("-pk").values_list("pk", "username")}
    for key, pk in first.items():
        users.filter(pk=pk).update(name_key=key)
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0007_evaluations"),
    ]

    operations = [
        migrations.CreateModel(
            name="Team",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=80)),
                ("name_key", models.TextField(editable=False, unique=True)),
            ],
            options={
                "ordering": ["name_key"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="user",
            name="one_user_per_name",
        ),
        migrations.AddField(
            model_name="user",
            name="name_key",
            field=models.TextField(blank=True, editable=False, null=True, unique=True),
        ),
        migrations.AddField(
            model_name="user",
            name="session_epoch",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AlterField(
            model_name="auditevent",
            name="action",
            field=models.CharField(max_length=32),
        ),
        migrations.AddField(
            model_name="user",
            name="teams",
            field=models.ManyToManyField(blank=True, related_name="members", to="predictor.team"),
        ),
        migrations.RunPython(add_name_keys),
    ]
