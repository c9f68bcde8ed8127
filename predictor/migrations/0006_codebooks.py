"""Gives each stored file the codebook that it was read by, as a proposal, and erases what withdrawal left."""

from collections.abc import Iterator
from typing import Any

from django.db import migrations, models

FAULTS = ("unreadable", "impossible", "bounds")
WITHDRAWN = "a dataset that was withdrawn"


def entry_of(column: dict[str, Any], answers: dict[str, Any]) -> dict[str, Any]:
    source = column["source"]
    said = answers.get("columns", {}).get(source, {})
    replies = {
        id.partition(":")[0]: reply
        for id, reply in answers.get("replies", {}).items()
        if id.partition(":")[2] == source
    }
    meanings = said.get("values", {}) | {each["value"]: each["meaning"] for each in column["values"]}
    meanings |= {"": "no"} if replies.get("blanks") == "no" else {}
    ordinary = column["finding"] == "ordinary"
    return {
        "source": source,
        "name": column["name"],
        "meanings": {value.casefold(): meaning for value, meaning in meanings.items() if meaning},
        "unit": "" if ordinary else said.get("unit") or replies.get("unit") or "",
        "decimal_mark": {"point": ".", "comma": ","}.get(replies.get("decimal_mark", ""), ""),
        "negated": replies.get("direction") == "negate",
        "uses_bounds": replies.get("bounds") == "keep",
        "forgiven": [fault for fault in FAULTS if replies.get(fault) == "missing"],
    }


def codebook_of(columns: list[dict[str, Any]], answers: dict[str, Any]) -> dict[str, Any]:
    def entries(role: str) -> Iterator[dict[str, Any]]:
        return (entry_of(column, answers) for column in columns if column["role"] == role)

    return {
        "entries": list(entries("feature")),
        "outcome": next(entries("label"), None),
        "left_out": [column["source"] for column in columns if column["role"] == "ignored"],
        "encoding": "",
        "repeated": None,
    }


def without(names: set[str], stored: Any) -> Any:
    """A reading that no longer names these datasets, which it quoted wherever they shared patients."""
    if isinstance(stored, dict):
        kept = {key: without(names, value) for key, value in stored.items()}
        if "overlaps" in kept:
            kept["overlaps"] = [each for each in kept["overlaps"] if each["dataset"] not in names]
        for name in names if isinstance(kept.get("message"), str) else ():
            for lead in ("also in ", "As in ", "patients in "):
                shown = name if len(name) <= 60 else f"{name[:59]}…"
                kept["message"] = kept["message"].replace(f"{lead}“{shown}”", lead + WITHDRAWN)
        return kept
    return [without(names, each) for each in stored] if isinstance(stored, list) else stored


def carry_over(apps: Any, schema_editor: Any) -> None:
    datasets, jobs = (
        apps.get_model("predictor", "Dataset").objects,
        apps.get_model("predictor", "Job").objects,
    )
    withdrawn = datasets.filter(withdrawn_at__isnull=False)
    gone = set(withdrawn.values_list("name", flat=True))
    datasets.filter(answers_from__in=withdrawn).update(answers_from=None)
    jobs.filter(kind="reading", dataset=None).delete()  # their errors may quote a file
    jobs.filter(externaltest__dataset__in=withdrawn).exclude(error="").update(
        error="Its dataset was withdrawn."
    )
    taken: set[str] = set()
    for pk in datasets.order_by("pk").values_list("pk", flat=True):
        dataset = datasets.get(pk=pk)
        dataset.reading = without(gone, dataset.reading)
        if dataset.withdrawn_at:
            dataset.name, dataset.source, dataset.signature = f"Withdrawn dataset {pk}", "", ""
            dataset.columns, dataset.missing, dataset.aliases, dataset.request = [], {}, {}, {}
            if [name for name, _ in dataset.counts] != ["absent", "present"]:
                dataset.counts = [["withdrawn", sum(count for _, count in dataset.counts)]]
        elif dataset.confirmed_at and dataset.reading:
            dataset.codebook = codebook_of(dataset.reading["columns"], dataset.answers)
            dataset.codebook_confirmed, dataset.hidden, dataset.hidden_confirmed = False, None, False
        elif dataset.confirmed_at and dataset.created_by_id is None:
            dataset.codebook = codebook_of([], {})
        elif dataset.confirmed_at:  # this site's own patients, under the columns of its models
            dataset.hidden, dataset.hidden_confirmed = None, False
        name, repeat = dataset.name, 1
        while dataset.name.casefold() in taken:
            repeat += 1
            dataset.name = f"{name[:90]} ({repeat})"
        taken.add(dataset.name.casefold())
        dataset.save()
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0005_jobs_without_a_user"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="codebook",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="codebook_confirmed",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="errors",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="dataset",
            name="form_data",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="dataset",
            name="hidden",
            field=models.JSONField(default=list, null=True),
        ),
        migrations.AddField(
            model_name="dataset",
            name="hidden_confirmed",
            field=models.BooleanField(default=True),
        ),
        migrations.RunPython(carry_over, migrations.RunPython.noop),
    ]
