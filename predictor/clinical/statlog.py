"""Loads the 270 bundled patients. statlog.md, beside this file, has their source and credit."""

import csv
from pathlib import Path

import numpy as np

from predictor.clinical.cases import Cases
from predictor.clinical.diagnosis import CORONARY_CLASSES
from predictor.clinical.known import UCI_LAYOUT

NAME = "statlog"
SOURCE = "UCI Statlog (Heart), doi 10.24432/C57303, CC BY 4.0"
POPULATION = "Patients referred for angiography at the Cleveland Clinic in the early 1980s"
CHEST_PAIN_NOTE = (
    "UCI's notes call chest-pain code 4 “asymptomatic”. It is read here as typical angina, and the other "
    "codes likewise by their count of anginal features. That is an inference from the Hungarian study, "
    "which shares the codebook and records the features; no published erratum confirms it."
)


def load() -> Cases:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    findings = tuple(UCI_LAYOUT.values())
    values = [[finding.encode(finding.parse(row[finding.name])) for finding in findings] for row in rows]
    outcomes = [CORONARY_CLASSES.index(row["outcome"]) for row in rows]
    return Cases(findings, np.array(values), CORONARY_CLASSES, np.array(outcomes))
