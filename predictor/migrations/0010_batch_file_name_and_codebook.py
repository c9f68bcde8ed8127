import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0009_forget_sign_in_forms"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="codebook",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="predictor.dataset",
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="file_name",
            field=models.CharField(blank=True, max_length=255),
        ),
    ]
