"""Each confirmed outcome becomes a result with no grade, and its work-up is closed with no advice.

A work-up that release 0.1.0 let branch also gets the findings of all its branches, which used to be gathered
each time that it was read.
"""

from itertools import islice
from typing import Any

from django.db import migrations, models
from django.utils import timezone

ROWS_AT_A_TIME = 500
NO_ADVICE = {"code": None, "urgency": None, "text": "This work-up was completed before advice was stored."}


def make_results(apps: Any, schema_editor: Any) -> None:
    Outcome, Result, WorkUp = (
        apps.get_model("predictor", name) for name in ("ConfirmedOutcome", "Result", "WorkUp")
    )
    copied = ("work_up_id", "method", "outcome", "user_id", "recorded_at")
    rows = iter(
        list(Outcome.objects.values(*copied, "assessed_at", "version__coronary", "work_up__updated_at"))
    )
    while page := list(islice(rows, ROWS_AT_A_TIME)):
        Result.objects.bulk_create(Result(**{name: row[name] for name in copied}) for row in page)
        for row in page:
            WorkUp.objects.filter(pk=row["work_up_id"]).update(
                closed="completed",
                closed_at=max(row["recorded_at"], row["work_up__updated_at"]),
                revision=1,
                **(_angiogram_fields(row) if row["version__coronary"] else {}),
            )


def _angiogram_fields(row: dict[str, Any]) -> dict[str, Any]:
    present = row["outcome"] == "present"
    kind = "not_obstructive" if not present else "confirmed" if row["method"] == "invasive" else "obstructive"
    days = (timezone.localdate(row["recorded_at"]) - timezone.localdate(row["assessed_at"])).days
    return {
        "angiogram_conclusion": {
            "kind": kind,
            "advice": NO_ADVICE,
            "prompts": [],
            "alternative": None,
            "rules": None,
        },
        "days_to_angiogram": days if days >= 0 else None,
        **({f"{row['method']}_found_disease": present} if row["method"] else {}),
    }


def gather_branches(apps: Any, schema_editor: Any) -> None:
    WorkUp = apps.get_model("predictor", "WorkUp")
    for work_up in WorkUp.objects.filter(marked_at__gte=models.F("updated_at")):
        assessments = list(work_up.assessments.defer("answer").order_by("created_at"))
        findings = {each.pk: each.findings for each in assessments}
        gathered = preceding = assessments[0].findings
        for each in assessments[1:]:
            before, after = findings.get(each.previous_id, preceding), each.findings
            changed = (name for name in {**before, **after} if before.get(name) != after.get(name))
            gathered, preceding = gathered | {name: after.get(name) for name in changed}, after
        work_up.gathered_findings = {name: value for name, value in gathered.items() if value is not None}
        work_up.save(update_fields=["gathered_findings"])


class Migration(migrations.Migration):
    dependencies = [("predictor", "0019_results_and_plans")]

    operations = [
        migrations.RunPython(make_results, migrations.RunPython.noop),
        migrations.RunPython(gather_branches, migrations.RunPython.noop),
    ]
