"""Adds what ties evidence to a model, and the concerns that an activation overrode."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0029_store_earlier_advice"),
    ]

    operations = [
        migrations.AddField(
            model_name="activation",
            name="overridden",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="version",
            name="direction_checked",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="version",
            name="fingerprint",
            field=models.CharField(blank=True, db_index=True, max_length=64),
        ),
    ]
