"""Stores a classifier as an archive of named arrays, whose header names its vote rule.

Each part writes out the names of its own fields, in `to_fields` and `from_fields`. Those names are the
format, and do not follow the attributes.
"""

import numpy as np

from predictor.clinical import archive
from predictor.clinical.archive import Arrays
from predictor.clinical.cases import Cases
from predictor.learning.knn import format_1
from predictor.learning.knn.case_base import CaseBase, Shuffle
from predictor.learning.knn.cautions import Cautions
from predictor.learning.knn.classifier import Classifier
from predictor.learning.knn.coordinates import Coordinates
from predictor.learning.knn.learned_vote import LearnedVote
from predictor.learning.knn.monotone_vote import MonotoneVote
from predictor.learning.knn.paper_vote import PaperVote
from predictor.learning.knn.vote_rule import PlacedCases, VoteRule
from predictor.learning.recalibration import Calibration

FORMAT = 2
VOTE_RULES: dict[tuple[str, int], type[VoteRule]] = {
    (rule.name, rule.version): rule for rule in (MonotoneVote, LearnedVote, PaperVote)
}


def to_bytes(classifier: Classifier) -> bytes:
    placed, rule = classifier.placed, classifier.rule
    fields: Arrays = {
        "cases": np.frombuffer(classifier.cases.to_bytes(), np.uint8),
        "shuffle.rows": placed.base.shuffle.rows,
        "shuffle.groups": placed.base.shuffle.groups,
        "index.order": placed.order,
        "outliers": np.array(classifier.outliers),
        **placed.coordinates.to_fields(),
        **classifier.cautions.to_fields(),
        **rule.to_fields(),
    }
    if calibration := classifier.calibration:
        fields["calibration.intercept"] = np.array(calibration.intercept)
        fields["calibration.slope"] = np.array(calibration.slope)
    return archive.pack(FORMAT, {"vote_rule": rule.name, "vote_rule_version": rule.version}, fields)


def from_bytes(stored: bytes) -> Classifier:
    header, fields = archive.unpack(stored, FORMAT)
    del stored  # it is as large as the cases, so each copy is let go as soon as it is read
    if header["format"] == 1:
        (name, version), fields = format_1.upgraded(header, fields)
    else:
        name, version = header["vote_rule"], header["vote_rule_version"]
    if (name, version) not in VOTE_RULES:
        raise archive.Unreadable(f"This release does not have its vote rule, “{name}” version {version}.")

    shuffle = Shuffle(rows=fields["shuffle.rows"], groups=fields["shuffle.groups"])
    base = CaseBase(Cases.from_bytes(fields.pop("cases").tobytes()), shuffle)
    coordinates = Coordinates.from_fields(fields)
    points = coordinates.place(base.values_of(np.arange(base.size)))
    placed = PlacedCases.of(base, coordinates, points, fields["index.order"])
    calibration = None
    if "calibration.slope" in fields:
        calibration = Calibration(float(fields["calibration.intercept"]), float(fields["calibration.slope"]))
    rule = VOTE_RULES[name, version].from_fields(fields, placed)
    return Classifier(placed, rule, Cautions.from_fields(fields), int(fields["outliers"]), calibration)
