from django.db import migrations, models

from predictor.models.prediction import QuickEncoder


class Migration(migrations.Migration):
    dependencies = [("predictor", "0031_fingerprint_versions")]

    # The column does not change, so SQLite need not copy the table.
    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("prediction", "answer", models.JSONField(encoder=QuickEncoder)),
            ]
        ),
    ]
