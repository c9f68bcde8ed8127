"""Where a coronary estimate starts, and the next step of each assessment."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0027_read_family_history"),
    ]

    operations = [
        migrations.AddField(
            model_name="diagnosticmodel",
            name="awaits_upgrade",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="prediction",
            name="advice_code",
            field=models.CharField(blank=True, db_default="", max_length=32),
        ),
        migrations.AddField(
            model_name="trainingrun",
            name="start",
            field=models.CharField(blank=True, max_length=16),
        ),
        migrations.AddField(
            model_name="version",
            name="replaces",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="predictor.version",
            ),
        ),
        migrations.AddField(
            model_name="version",
            name="start",
            field=models.CharField(blank=True, max_length=16),
        ),
    ]
