"""Adds the number of untested patients that a dataset holds. Earlier releases kept none."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0024_carry_access_over"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="untested",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
