"""Users gain a full name, and work-ups a chart's acute diagnoses and an index of confirmed references.

Each model that was trained on a dataset which has since been withdrawn is marked for the upgrade, which
removes that dataset's columns from its assessments.
"""

from typing import Any

from django.db import migrations, models


def mark_withdrawals(apps: Any, schema_editor: Any) -> None:
    Model = apps.get_model("predictor", "DiagnosticModel")
    Model.objects.filter(versions__datasets__withdrawn_at__isnull=False).update(awaits_upgrade=True)


class Migration(migrations.Migration):
    dependencies = [("predictor", "0033_compress_batch_results")]

    operations = [
        migrations.AddField("user", "full_name", models.CharField(blank=True, max_length=100)),
        migrations.AddField("workup", "acute_diagnoses", models.JSONField(default=dict)),
        migrations.AddIndex(
            "workup",
            models.Index(
                condition=models.Q(status="confirmed"), fields=["search_key"], name="confirmed_references"
            ),
        ),
        migrations.RunPython(mark_withdrawals, migrations.RunPython.noop),
    ]
