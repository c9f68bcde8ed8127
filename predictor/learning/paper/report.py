"""Rebuilds the paper's tables and figures, with each published value beside the measured one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from predictor.charts import Series, bar_chart, line_chart
from predictor.clinical.cases import Cases
from predictor.learning.paper.experiments import (
    FLAGS,
    PAPER,
    accuracy,
    cross_validated,
    filled,
    normalised,
    selected,
    statlog_as_numbers,
    with_flag_as_class,
)
from predictor.learning.validation import metrics

KS = (1, 2, 3, 4, 5)
PAPERS_K = 2  # its Table 2

# As published, and only ever shown: nothing is calculated from these.
PUBLISHED_TABLE_4 = (3, 7, 8, 9, 10, 12, 13)  # columns of its file, from 1
PUBLISHED_TABLE_5 = {
    "All 13": (75.18, 77.03, 78, 78, 78.14),
    "Normalised": (77.7, 78.8, 81.1, 81.4, 81.4),
    "Discretised": (79.2, 79.25, 81.1, 81.1, 80.3),
    "PSO": (78.8, 81.1, 81.4, 81.4, 81.4),
    "PSO + IQR": (100, 100, 100, 100, 100),
}
PUBLISHED_TABLE_6 = {  # by instances and attributes
    (40, 10): ("Heart disease-1", 97.5, "not public"),
    (75, 12): ("Heart disease-2", 100, "not public"),
    (57, 17): ("Labour", 100, "give labor.arff"),
    (683, 36): ("Soybean", 100, "give soybean.arff"),
}
PUBLISHED_TABLE_8 = {"genetic": ("KNN + GA", 77.7), "pso": ("KNN + PSO", 100)}
PUBLISHED_TABLE_9 = {
    "Dangare": 92.5,
    "Krishnaiah": 97,
    "Kumar": 92,
    "Amin": 96.2,
    "Masethe": 99,
    "Sonawane": 98,
    "The paper": 100,
}

FLAG_ROW = "PSO + IQR, flag as class"


@dataclass(frozen=True)
class TextTable:
    title: str
    rows: Sequence[Sequence[str]]  # the first is the header
    note: str = ""

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows]
        lines.insert(1, "  ".join("-" * width for width in widths))
        return "\n".join(filter(None, [self.title, *lines, self.note]))


class Reproduction:
    def __init__(self) -> None:
        self.cases = statlog_as_numbers()
        self.chosen = selected(self.cases)
        self.flagged = with_flag_as_class(self.chosen)
        experiments = {
            "All 13": (self.cases, PAPER),
            "Normalised": (normalised(self.cases), PAPER),
            "Discretised": (self.cases, replace(PAPER, scaling="equal_width")),
            "PSO": (self.chosen, PAPER),
            "PSO + IQR": (self.chosen, replace(PAPER, outliers="drop")),
            FLAG_ROW: (self.flagged, PAPER),
        }
        self.accuracies = {
            name: [accuracy(cases, k, options) for k in KS] for name, (cases, options) in experiments.items()
        }

    def tables(self, others: Sequence[tuple[str, Cases]]) -> list[TextTable]:
        """Returns the paper's Tables 4 to 8. `others` are the named datasets for Table 6."""
        return [self._table_4(), self._table_5(), _table_6(others), self._table_7(), self._table_8()]

    def figures(self) -> Mapping[str, bytes]:
        """Returns the paper's figures as SVG, by file name."""
        alike: dict[tuple[float, ...], list[str]] = {}  # one line would hide the other
        for name in PUBLISHED_TABLE_5:
            alike.setdefault(tuple(self.accuracies[name]), []).append(name)
        by_k = [Series(" = ".join(names), measured, KS, markers=True) for measured, names in alike.items()]
        by_k.append(Series("PSO + IQR, as published", PUBLISHED_TABLE_5["PSO + IQR"], KS, reference=True))
        compared = {f"{name}, as published": value for name, value in PUBLISHED_TABLE_9.items()} | {
            "Measured: the IQR flag": self.accuracies[FLAG_ROW][KS.index(PAPERS_K)],
            "Measured: the diagnosis": self.accuracies["PSO + IQR"][KS.index(PAPERS_K)],
        }
        return {
            "figure-2.svg": line_chart(by_k, x_label="K", y_label="Accuracy (%)", size=(6, 4.8)),
            "figure-3.svg": bar_chart(
                list(compared), [Series("Accuracy", list(compared.values()))], value_label="Accuracy (%)"
            ),
        }

    def _table_4(self) -> TextTable:
        rows = [
            (
                finding.label,
                *(
                    "selected" if chosen else "-"
                    for chosen in (number in PUBLISHED_TABLE_4, finding in self.chosen.findings)
                ),
            )
            for number, finding in enumerate(self.cases.findings, 1)
        ]
        return TextTable("Table 4. Features selected by PSO", [("Feature", "Paper", "Measured"), *rows])

    def _table_5(self) -> TextTable:
        rows = [("Method", "Source", *(f"K={k}" for k in KS))]
        for name, measured in self.accuracies.items():
            published = PUBLISHED_TABLE_5["PSO + IQR" if name == FLAG_ROW else name]
            rows.append((name, "paper", *(f"{value:g}" for value in published)))
            rows.append(("", "measured", *(f"{value:.2f}" for value in measured)))
        note = (
            "The IQR filter appends two flag columns, and WEKA takes the last column for the class.\n"
            f"That flag is 'no' in {(self.flagged.outcomes == 0).sum()} of {len(self.flagged)} rows, "
            "so predicting it is no diagnosis."
        )
        return TextTable("Table 5. Accuracy (%) on Statlog, by 10-fold cross-validation", rows, note)

    def _table_7(self) -> TextTable:
        real, flag = (
            metrics.summarise(cases.outcomes, cross_validated(cases, PAPERS_K, options))["metrics"]
            for cases, options in ((self.chosen, replace(PAPER, outliers="drop")), (self.flagged, PAPER))
        )
        # WEKA's overall TP rate weights each class by its cases, which makes it the accuracy.
        parameters = {"Sensitivity": "sensitivity", "TP rate (weighted)": "accuracy", "Accuracy": "accuracy"}
        rows = [
            (
                name,
                "100",
                *(
                    "no positives" if share is None else f"{100 * share:.2f}"
                    for share in (real[key], flag[key])
                ),
            )
            for name, key in parameters.items()
        ]
        header = ("Parameter", "Paper", "Measured", "Flag as class")
        return TextTable(f"Table 7. PSO + IQR on Statlog (%), K={PAPERS_K}", [header, *rows])

    def _table_8(self) -> TextTable:
        rows: list[Sequence[str]] = [("Approach", "Paper", "Measured, K=1", f"K={PAPERS_K}", "Features")]
        for search, (name, published) in PUBLISHED_TABLE_8.items():
            cases = selected(self.cases, search)
            features = "those of Table 4" if cases.names == self.chosen.names else ", ".join(cases.names)
            rows.append(
                (name, f"{published:g}", *(f"{accuracy(cases, k):.2f}" for k in (1, PAPERS_K)), features)
            )
        return TextTable("Table 8. Accuracy (%) with GA and with PSO", rows)


def _table_6(others: Sequence[tuple[str, Cases]]) -> TextTable:
    header = (
        "Data set",
        "Instances",
        "Attributes",
        "Paper",
        "Measured",
        *(f"{flag} as class" for flag in FLAGS),
    )
    return TextTable(f"Table 6. Accuracy (%) on other data, K={PAPERS_K}", [header, *_other_data(others)])


def _other_data(others: Sequence[tuple[str, Cases]]) -> Iterator[Sequence[str]]:
    shapes = [(len(cases), len(cases.findings) + 1) for _, cases in others]
    for shape, (name, published, why_not) in PUBLISHED_TABLE_6.items():
        if shape not in shapes:
            yield name, *map(str, shape), f"{published:g}", why_not, "-", "-"
    for shape, (name, cases) in zip(shapes, others, strict=True):
        chosen = selected(filled(cases))
        measured = [
            accuracy(each, PAPERS_K)
            for each in (chosen, *(with_flag_as_class(chosen, flag) for flag in FLAGS))
        ]
        in_paper = f"{PUBLISHED_TABLE_6[shape][1]:g}" if shape in PUBLISHED_TABLE_6 else "-"
        yield name, *map(str, shape), in_paper, *(f"{value:.2f}" for value in measured)
