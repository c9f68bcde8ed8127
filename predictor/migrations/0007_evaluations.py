"""Taking a test down, its patients' scores, and the reports of release 0.1.0 in today's shape."""

from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

AT_A_THRESHOLD = ("sensitivity", "specificity", "ppv", "npv")
NO_RATES = {"observed": None, "observed_interval": None, "predicted": None}


def convert_reports(apps: Any, schema_editor: Any) -> None:
    """Whatever follows from a stored report is added to it. The rest was never measured, and is None."""
    for version in apps.get_model("predictor", "Version").objects.all():
        version.report = _converted(version.report, version, version)
        version.save(update_fields=["report"])
    for test in apps.get_model("predictor", "ExternalTest").objects.filter(report__isnull=False):
        test.report = _converted(test.report, test.version, test.dataset)
        test.save(update_fields=["report"])
    schema_editor.connection.check_constraints()  # PostgreSQL alters no table that has checks waiting


def _converted(report: Any, version: Any, patients: Any) -> Any:
    """`patients` is the row that describes the cases that were scored."""
    rows = sum(count for _, count in patients.counts) or 1
    names = [column["name"] for column in version.columns] if patients.missing else []
    converted = report | {
        "rates": NO_RATES,
        "thresholds": [],
        "subgroups": [_subgroup(group) for group in report.get("subgroups", [])],
        "ruled_out": None,
        "guideline": None,
        "missing": {name: patients.missing.get(name, rows) / rows for name in names},
    }
    if len(report["confusion"]) == 2:
        figures = {name: report["metrics"][name] for name in AT_A_THRESHOLD}
        intervals = {name: report["intervals"][name] for name in AT_A_THRESHOLD}
        converted["thresholds"] = [{"threshold": 0.5, **figures, "intervals": intervals}]
        expected = sum(group["predicted"] * group["cases"] for group in report["calibration"])
        observed = sum(report["confusion"][1]) / report["cases"]
        converted["rates"] = NO_RATES | {"observed": observed, "predicted": expected / report["cases"]}
    return converted


def _subgroup(group: Any) -> Any:
    name = group["name"].lower().replace(" ", "_")
    named = {"name": name, "label": group["name"], "rows": group["cases"], "auc": group["metrics"]["auc"]}
    return group | named | NO_RATES


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0006_codebooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="externaltest",
            name="overlap_known",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="externaltest",
            name="scores",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="predictor.blob"
            ),
        ),
        migrations.AddField(
            model_name="externaltest",
            name="take_down_reason",
            field=models.CharField(blank=True, max_length=500),
        ),
        migrations.AddField(
            model_name="externaltest",
            name="taken_down_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="externaltest",
            name="taken_down_by",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(convert_reports),
    ]
