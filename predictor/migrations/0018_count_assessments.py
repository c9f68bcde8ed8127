from typing import Any

from django.db import migrations, models


def count_assessments(apps: Any, schema_editor: Any) -> None:
    WorkUp, Prediction = (apps.get_model("predictor", name) for name in ("WorkUp", "Prediction"))
    own = Prediction.objects.filter(work_up=models.OuterRef("pk")).order_by().values("work_up")
    count = models.Subquery(own.annotate(count=models.Count("*")).values("count"))
    amended = (
        Prediction.objects.order_by().values("work_up").alias(count=models.Count("*")).filter(count__gt=1)
    )
    WorkUp.objects.filter(pk__in=amended).update(assessment_count=count)


class Migration(migrations.Migration):
    dependencies = [("predictor", "0017_complete_codebooks")]

    operations = [
        migrations.RemoveIndex("confirmedoutcome", "outcomes_in_use"),
        migrations.RemoveIndex("workup", "worklist"),
        migrations.AddField("workup", "assessment_count", models.PositiveIntegerField(default=1)),
        migrations.AddIndex(
            "confirmedoutcome",
            models.Index(
                fields=["version", "assessed_at", "work_up", "outcome", "diagnosis", "probability"],
                name="outcomes_in_use",
            ),
        ),
        migrations.AddIndex(
            "workup",
            models.Index(
                fields=[
                    "updated_at",
                    "status",
                    "user",
                    "team",
                    "diagnosis",
                    "assessment_count",
                    "search_key",
                ],
                name="worklist",
            ),
        ),
        migrations.RunPython(count_assessments, migrations.RunPython.noop),
    ]
