import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0018_count_assessments"),
    ]

    operations = [
        migrations.CreateModel(
            name="Plan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=32)),
                ("due", models.DateField(null=True)),
                ("note", models.TextField(blank=True)),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("advice_code", models.CharField(blank=True, max_length=32)),
                ("tests_done", models.JSONField(default=list)),
                ("follows_advice", models.BooleanField(null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "method",
                    models.CharField(
                        blank=True,
                        choices=[("ct", "CT coronary angiography"), ("invasive", "Invasive angiography")],
                        max_length=16,
                    ),
                ),
                ("outcome", models.TextField(blank=True)),
                ("cad_rads", models.CharField(blank=True, max_length=2)),
                ("performed_on", models.DateField(null=True)),
                ("recorded_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ended_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.RemoveIndex(
            model_name="confirmedoutcome",
            name="outcomes_in_use",
        ),
        migrations.RemoveIndex(
            model_name="workup",
            name="worklist",
        ),
        migrations.AddField(
            model_name="confirmedoutcome",
            name="stable",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="angiogram_conclusion",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="closed",
            field=models.CharField(
                blank=True,
                choices=[
                    ("discharged", "Discharged"),
                    ("referred", "Referred on"),
                    ("did_not_attend", "Did not attend"),
                    ("completed", "Completed"),
                ],
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="workup",
            name="closed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="closed_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="workup",
            name="ct_found_disease",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="days_to_angiogram",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="days_to_closing",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="due",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="gathered_findings",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="invasive_found_disease",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="workup",
            name="needs_reassessment",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="workup",
            name="plan_overtaken",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="workup",
            name="plans_following_advice",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="workup",
            name="plans_made",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="workup",
            name="record_gaps",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="workup",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="workup",
            name="urgency",
            field=models.CharField(blank=True, max_length=8),
        ),
        migrations.AddIndex(
            model_name="confirmedoutcome",
            index=models.Index(
                fields=["version", "assessed_at", "work_up", "outcome", "diagnosis", "probability", "stable"],
                name="outcomes_in_use",
            ),
        ),
        migrations.AddField(
            model_name="plan",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="plan",
            name="work_up",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="plans", to="predictor.workup"
            ),
        ),
        migrations.AddField(
            model_name="workup",
            name="plan",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="predictor.plan",
            ),
        ),
        migrations.AddIndex(
            model_name="workup",
            index=models.Index(
                fields=[
                    "updated_at",
                    "status",
                    "user",
                    "team",
                    "diagnosis",
                    "assessment_count",
                    "closed",
                    "urgency",
                    "due",
                    "plan_overtaken",
                    "needs_reassessment",
                    "search_key",
                ],
                name="worklist",
            ),
        ),
        migrations.AddIndex(
            model_name="workup",
            index=models.Index(
                fields=[
                    "created_at",
                    "status",
                    "team",
                    "days_to_angiogram",
                    "days_to_closing",
                    "plans_made",
                    "plans_following_advice",
                    "ct_found_disease",
                    "invasive_found_disease",
                ],
                name="clinic_audit",
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="ended_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="work_up",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="results", to="predictor.workup"
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(
                condition=models.Q(("ended_at__isnull", True)),
                fields=("work_up", "method"),
                name="one_standing_result_per_method",
            ),
        ),
    ]
