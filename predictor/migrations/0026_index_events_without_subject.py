from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0025_untested_patients"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(
                condition=models.Q(("subject", "")),
                fields=["action", "actor", "at"],
                name="events_without_subject",
            ),
        ),
    ]
