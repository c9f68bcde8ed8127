"""Monitoring finds the work-ups that it leaves out without reading the rest."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0013_single_sign_on"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="workup",
            index=models.Index(
                condition=models.Q(
                    ("status", "example"), ("status", "void"), ("unsettled__gt", ""), _connector="OR"
                ),
                fields=["id"],
                name="work_ups_left_out",
            ),
        ),
    ]
