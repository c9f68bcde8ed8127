from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0011_work_ups"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="dataset",
            name="aliases",
        ),
    ]
