"""Erases what earlier releases kept without need.

Each assessment held the reference as it was first typed, even once that was corrected as another patient's.
Each idempotency key held a hash under the site's secret key, which can no longer be compared.
"""

from django.apps.registry import Apps
from django.db import migrations


def forget(apps: Apps, _: object) -> None:
    typed = apps.get_model("predictor", "Prediction").objects.exclude(entered_reference="")
    typed.exclude(work_up__unsettled="references").update(entered_reference="")
    apps.get_model("predictor", "IdempotencyKey").objects.update(body="")


class Migration(migrations.Migration):
    dependencies = [("predictor", "0021_index_the_audit_trail")]
    operations = [migrations.RunPython(forget)]
