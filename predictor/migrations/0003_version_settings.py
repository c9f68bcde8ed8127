"""Whose figure a version gives, its recalibration, and retiring a model."""

import django.db.models.deletion
from django.apps.registry import Apps
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# The findings that release 0.1.0 knew. Any other column came from a hospital's file.
KNOWN = {
    *("age", "sex", "chest_pain", "resting_bp", "cholesterol", "high_fasting_glucose", "resting_ecg"),
    *("max_heart_rate", "exercise_angina", "st_depression", "st_slope", "vessels", "thallium"),
}


def describe_versions(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for version in apps.get_model("predictor", "Version").objects.all():
        populations = version.datasets.order_by("pk").values_list("population", flat=True)
        version.population = "; ".join(dict.fromkeys(populations))
        version.obsolete = version.coronary and version.options["classifier"] != "paper_knn"
        if version.stored_id is None:  # withdrawal used to leave the file's columns and categories behind
            version.columns = [column for column in version.columns if column["name"] in KNOWN]
            version.missing = _known(version.missing)
            version.report["chosen"] = _known(version.report["chosen"])
            _drop_own_names(version.options)
            if not version.coronary and not version.activations.exists():
                counts = enumerate(version.counts, 1)
                version.counts = [[f"Outcome {number}", count] for number, (_, count) in counts]
        version.save()
    runs = apps.get_model("predictor", "TrainingRun").objects
    for run in runs.filter(datasets__withdrawn_at__isnull=False).distinct():
        _drop_own_names(run.options)
        run.save()
        if run.job.error:
            run.job.error = "One of its datasets was withdrawn."
            run.job.save()
    schema_editor.connection.check_constraints()  # PostgreSQL alters no table that has checks waiting


def _known(by_finding: dict[str, int]) -> dict[str, int]:
    return {name: count for name, count in by_finding.items() if name in KNOWN}


def _drop_own_names(options: dict[str, list[str]]) -> None:
    for key in ("required", "excluded"):
        options[key] = [name for name in options[key] if name in KNOWN]


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0002_append_only_audit"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="diagnosticmodel",
            name="columns",
        ),
        migrations.AddField(
            model_name="activation",
            name="retired_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="activation",
            name="retired_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="activation",
            name="retirement_reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="diagnosticmodel",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="calibration_dataset",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="predictor.dataset",
            ),
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="population",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="prevalence",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="recalibrated_from",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="predictor.version",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="calibration",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="calibration_dataset",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="predictor.dataset",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="held_out",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="predictor.blob"
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="obsolete",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="version",
            name="population",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="version",
            name="prevalence",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="recalibrated_from",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="predictor.version",
            ),
        ),
        migrations.AddField(model_name="version", name="backwards", field=models.JSONField(default=list)),
        migrations.AddField(model_name="version", name="comparisons", field=models.JSONField(default=dict)),
        migrations.RemoveField(model_name="trainingrun", name="submission"),
        migrations.AddField(model_name="trainingrun", name="kept", field=models.JSONField(default=list)),
        migrations.RunPython(describe_versions, migrations.RunPython.noop),
    ]
