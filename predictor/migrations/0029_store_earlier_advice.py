"""Stores the advice that earlier releases worked out each time that an assessment was read.

The rules of release 0.2.0 are repeated here, so that every earlier result goes on saying what it said. Each
coronary model is also marked, so that its live version gets a successor with the chain.
"""

from itertools import islice
from typing import Any

from django.db import migrations

ROWS_AT_A_TIME = 500
FOLLOW_UP = "A test is positive, and needs follow-up."
SOURCE = "(ESC 2024's advice before testing, in summary.)"
ON_CLINICAL_GROUNDS = "Decide on clinical grounds."
SUPERSEDED_BY = {"thallium_scan": "stress_imaging", "stress_imaging": "thallium"}


def store_advice(apps: Any, schema_editor: Any) -> None:
    assessments = apps.get_model("predictor", "Prediction").objects.order_by()
    wanted = ("pk", "answer", "findings", "diagnosis", "version__coronary", "work_up__known_disease")
    keys = iter(list(assessments.values_list("pk", flat=True)))
    while page := list(islice(keys, ROWS_AT_A_TIME)):
        for pk, answer, findings, diagnosis, coronary, known in assessments.filter(pk__in=page).values_list(
            *wanted
        ):
            answer.setdefault("guideline", None)  # release 0.1.0 gave none, nor any `against_normal`
            for influence in answer["influences"]:
                influence.setdefault("against_normal", None)
            for test in answer["next_tests"]:
                test["normal_and_abnormal"] = None
            text = _next_step(answer, findings, diagnosis, known) if coronary else None
            advice = text and {"code": None, "urgency": None, "text": text}
            answer |= {"steps": [], "advice": advice, "decision": None}
            assessments.filter(pk=pk).update(answer=answer)


def _next_step(answer: dict[str, Any], findings: dict[str, Any], diagnosis: str, known_disease: bool) -> str:
    guideline = None if known_disease else answer["guideline"]
    if tests := _positive_tests(findings):
        further = guideline["next_step"].removeprefix(FOLLOW_UP).strip() if guideline else ""
        lead = "A positive test needs follow-up" if len(tests) == 1 else "Positive tests need follow-up"
        return f"{lead}: {_listed(tests)}." + (further and f" {further} {SOURCE}")
    if known_disease:
        return f"{ON_CLINICAL_GROUNDS} The guideline's steps are not for known disease."
    if guideline:
        return f"{guideline['next_step']} {SOURCE}"
    if lacking := [name.replace("_", " ") for name in ("age", "sex", "chest_pain") if name not in findings]:
        return f"Record {_listed(lacking)}. The guideline's next step depends on the history."
    if diagnosis == "unlikely":
        return "No further test is suggested."
    if _number(findings, "age") <= 80:
        return f"{ON_CLINICAL_GROUNDS} The guideline's steps are not for this patient."
    for test in answer["next_tests"]:
        if (
            test["chance_of_change"]
            and test["test"] != "fluoroscopy"
            and SUPERSEDED_BY.get(test["test"]) not in findings
        ):
            return f"Consider adding: {test['label']}. It would tell this model most."
    return f"{ON_CLINICAL_GROUNDS} This model has no test to suggest that would change its answer."


def _positive_tests(findings: dict[str, Any]) -> list[str]:
    shift, vessels, calcium = (
        _number(findings, name) for name in ("st_depression", "vessels", "calcium_score")
    )
    defect = {"fixed_defect": "fixed", "reversible_defect": "reversible"}.get(findings.get("thallium", ""))
    found = {
        f"{-shift:.4g} mm of ST elevation": shift < 0,
        f"{shift:.4g} mm of ST depression": shift >= 1,
        "angina on exercise": findings.get("exercise_angina") is True,
        f"a {defect} defect on the thallium scan": bool(defect),
        "abnormal stress imaging": findings.get("stress_imaging") == "abnormal",
        f"{vessels:g} calcified vessel{'' if vessels == 1 else 's'}": vessels > 0,
        f"a calcium score of {calcium:{',.0f' if calcium >= 10_000 else '.4g'}}": calcium >= 100,
    }
    return [words for words, positive in found.items() if positive]


def _number(findings: dict[str, Any], name: str) -> float:
    value = findings.get(name)
    return value if isinstance(value, int | float) else 0


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def mark_models(apps: Any, schema_editor: Any) -> None:
    coronary = apps.get_model("predictor", "Version").objects.filter(coronary=True).values("model")
    apps.get_model("predictor", "DiagnosticModel").objects.filter(pk__in=coronary).update(awaits_upgrade=True)
    # Every earlier version was trained as the `cases` start now is, and is validated again in that way.
    for table in ("Version", "TrainingRun"):
        rows = apps.get_model("predictor", table).objects
        for pk, options in list(rows.values_list("pk", "options")):
            rows.filter(pk=pk).update(options={**options, "start": "cases"})


class Migration(migrations.Migration):
    dependencies = [("predictor", "0028_the_chain")]

    operations = [
        migrations.RunPython(store_advice, migrations.RunPython.noop),
        migrations.RunPython(mark_models, migrations.RunPython.noop),
    ]
