"""Adds to each stored codebook what its reading knew: its identifiers, and the codes for "not recorded"."""

from typing import Any

from django.db import migrations

IDENTIFIER = "It looks like an identifier."
# Release 0.1.0 asked about these where they stood far from a column's other numbers.
MARKERS = (-9, -99, -999, -9999, 99, 999, 9999, 99999)
MOST_EXAMPLES = 10  # of the cells that a question was about


def key_of(quoted: str) -> str:
    cell = quoted[1:-1]
    try:
        return f"{float(cell.replace(',', '.')):.15g}"
    except ValueError:
        return cell.casefold()


def missing_codes(question: Any, extent: Any) -> list[str]:
    """Those that the question quoted. Where it had more cells, also any marker that it would have held."""
    codes = [key_of(example["message"]) for example in question["examples"]]
    if len(codes) >= MOST_EXAMPLES and extent:
        low, high = extent["minimum"], extent["maximum"]
        codes += [str(each) for each in MARKERS if each < 0 <= low or each > max(3 * high, 0)]
    return codes


def completed(codebook: Any, reading: Any) -> Any:
    columns = {column["source"]: column for column in reading.get("columns", ())}
    questions = {question["id"]: question for question in reading.get("answered", ())}
    for entry in codebook["entries"]:
        if "own_unit" in entry:  # it was confirmed since release 0.1.0, and is whole
            continue
        entry["own_unit"] = ""
        outliers = questions.get(f"outliers:{entry['source']}")
        if outliers and outliers["answer"] == "missing":
            codes = missing_codes(outliers, columns[entry["source"]]["range"])
            entry["meanings"] |= dict.fromkeys(codes, "missing")
        if entry["negated"] and "impossible" not in entry["forgiven"]:
            entry["forgiven"].append("impossible")
    if codebook["outcome"]:
        codebook["outcome"].setdefault("own_unit", "")
    identifiers = [source for source, column in columns.items() if column["ignored_because"] == IDENTIFIER]
    return codebook | {"identifiers": identifiers}


def complete(apps: Any, schema_editor: Any) -> None:
    datasets = apps.get_model("predictor", "Dataset").objects
    for pk in list(datasets.values_list("pk", flat=True)):
        codebook, reading = datasets.values_list("codebook", "reading").get(pk=pk)
        if codebook:
            datasets.filter(pk=pk).update(codebook=completed(codebook, reading or {}))


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0016_known_disease"),
    ]

    operations = [
        migrations.RunPython(complete, migrations.RunPython.noop),
    ]
