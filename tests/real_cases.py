"""The public data files as cases, read by their known codings and without the product's reader."""

from functools import cache

import arff
import numpy as np
import pandas as pd

from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.finding import Finding, Option
from predictor.clinical.known import KNOWN, UCI_CODES, UCI_LAYOUT
from tests.real_data import real_file

PAPER_SEVEN = [
    "chest_pain",
    "resting_ecg",
    "max_heart_rate",
    "exercise_angina",
    "st_depression",
    "vessels",
    "thallium",
]
BUNDLED_NINE = ["age", "sex", *PAPER_SEVEN]


def from_frame(frame, labels):
    """Columns of words become categories, and the rest numbers."""
    findings, columns = [], []
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            findings.append(Finding(str(name), str(name)))
            columns.append(column.to_numpy(float))
        else:
            codes, words = pd.factorize(column, sort=True)
            findings.append(Finding(str(name), str(name), "category", tuple(Option(w, w) for w in words)))
            columns.append(np.where(codes < 0, np.nan, codes))
    outcomes, classes = pd.factorize(labels, sort=True)
    return Cases(tuple(findings), np.column_stack(columns), tuple(map(str, classes)), outcomes)


def to_frame(cases):
    """The findings as a DataFrame with category columns."""
    return pd.DataFrame(
        {
            finding.name: pd.Categorical.from_codes(
                np.nan_to_num(column, nan=-1).astype(int), [option.name for option in finding.options]
            )
            if finding.options
            else column
            for finding, column in zip(cases.findings, cases.values.T, strict=True)
        }
    )


def _last_is_label(frame):
    return from_frame(frame.iloc[:, :-1], frame.iloc[:, -1])


def _known(frame, codes, diseased):
    frame = frame.iloc[:, : len(UCI_LAYOUT)].set_axis(list(UCI_LAYOUT), axis=1)
    for name, order in codes.items():
        frame[name] = frame[name].map({code: position for position, code in enumerate(order)})
    return Cases(tuple(UCI_LAYOUT.values()), frame.to_numpy(float), CORONARY_CLASSES, diseased.to_numpy(int))


def _uci_site(name):
    frame = pd.read_csv(real_file(f"uci/processed.{name}.data"), header=None, na_values="?")
    return _known(frame, UCI_CODES, frame[13] > 0)


def _arff(name):
    table = arff.loads(real_file(f"weka/{name}.arff").read_text())
    return _last_is_label(pd.DataFrame(table["data"], columns=[name for name, _ in table["attributes"]]))


@cache
def hungary():
    return _uci_site("hungarian")


@cache
def cleveland():
    return _uci_site("cleveland")


@cache
def kaggle1025():
    frame = pd.read_csv(real_file("recoded/kaggle1025_heart.csv"))
    frame["ca"] = frame["ca"].where(frame["ca"] < 4)
    codes = {
        "chest_pain": (3, 1, 2, 0),
        "resting_ecg": (1, 2, 0),
        "st_slope": (2, 1, 0),
        "thallium": (2, 1, 3),
    }
    return _known(frame, codes, frame["target"] == 0)


@cache
def statlog_numeric():
    """As the paper read it: every column a number, in UCI's codes."""
    frame = pd.read_csv(real_file("uci/heart.dat"), sep=" ", names=[*UCI_LAYOUT, "outcome"])
    return _last_is_label(frame)


@cache
def z_alizadeh():
    frame = pd.read_excel(real_file("other/Z-Alizadeh sani dataset.xlsx"), engine="openpyxl")
    frame = frame.rename(columns={"Age": "age", "Sex": "sex"})
    return from_frame(frame.iloc[:, :-1], frame["Cath"].map({"Cad": "present", "Normal": "absent"}))


@cache
def z_alizadeh_history():
    """Its history, risk factors and resting ECG, as the known findings."""
    frame = pd.read_excel(real_file("other/Z-Alizadeh sani dataset.xlsx"), engine="openpyxl")

    def any_of(*names):
        return frame[list(names)].isin([1, "Y"]).any(axis=1)

    pains = [any_of("Typical Chest Pain"), any_of("Atypical"), any_of("Nonanginal")]
    changed = any_of("St Elevation", "St Depression", "Tinversion", "Q Wave")
    columns = {
        "age": frame["Age"],
        "sex": frame["Sex"] == "Male",
        "chest_pain": np.select(pains, [3, 2, 1], 0),
        "dyspnoea": any_of("Dyspnea"),
        "family_history": any_of("FH"),
        "smoking": any_of("Current Smoker", "EX-Smoker"),
        "dyslipidaemia": any_of("DLP"),
        "hypertension": any_of("HTN"),
        "diabetes": any_of("DM"),
        "resting_ecg": np.select([changed, any_of("LVH")], [1, 2], 0),
    }
    values, diseased = pd.DataFrame(columns).to_numpy(float), (frame["Cath"] == "Cad").to_numpy(int)
    return Cases(tuple(KNOWN[name] for name in columns), values, CORONARY_CLASSES, diseased)


@cache
def framingham():
    return _last_is_label(pd.read_csv(real_file("other/framingham.csv")))


@cache
def cardio():
    return _last_is_label(pd.read_csv(real_file("other/cardio_train.csv"), sep=";", index_col="id"))


@cache
def arrhythmia():
    return _last_is_label(pd.read_csv(real_file("other/arrhythmia.data"), header=None, na_values="?"))


@cache
def soybean():
    return _arff("soybean")


@cache
def labor():
    return _arff("labor")
