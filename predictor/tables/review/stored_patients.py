"""Finds which of a file's patients are already stored. It opens only a few datasets, one at a time."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Cases, Floats, Ints
from predictor.clinical.finding import Finding
from predictor.tables.overlap import Repeats, find_repeats, repeats_by_numbers
from predictor.tables.review.state import ReviewState, outcome_finding

MOST_OPENED = 5
_FEWEST_SHARED = 2  # findings


@dataclass(frozen=True)
class StoredDataset:
    name: str
    features: Collection[str]
    open: Callable[[], Cases | None]  # None if it is damaged, or has just been withdrawn


@dataclass(frozen=True)
class Match:
    rows: Ints  # of the file
    cases: Cases  # the same patients as they are stored, in that order

    def codes_of(self, finding: Finding) -> Floats | Ints | None:
        """Returns these patients' stored codes for a finding or an outcome, if they have it."""
        if finding in self.cases.findings:
            return self.cases.values[:, self.cases.findings.index(finding)]
        return self.cases.outcomes if finding == outcome_finding(self.cases.classes) else None


class OverlapSearch:
    """Searches stored datasets for the file's patients, at first by numbers alone, as codes are in doubt."""

    def __init__(self, state: ReviewState, stored: Sequence[StoredDataset]) -> None:
        self._state = state
        names = {finding.name for _, finding in state.features}
        shared = {each.name: len(names.intersection(each.features)) for each in stored}
        alike = [each for each in stored if shared[each.name] >= _FEWEST_SHARED]
        self._datasets = sorted(alike, key=lambda each: -shared[each.name])[:MOST_OPENED]
        self.found: dict[str, Repeats] = {}  # by dataset
        self.matches: list[Match] = []  # the largest first
        for dataset in self._datasets:
            if (theirs := dataset.open()) is not None:
                found = repeats_by_numbers(self._ours(dataset, numbers_only=True), theirs)
                self.found[dataset.name] = found
                if len(rows := np.flatnonzero(found.repeated)):
                    self.matches.append(Match(rows, theirs.rows(found.rows[rows])))
        self.matches.sort(key=lambda match: -len(match.rows))

    def finish(self) -> None:
        """Searches again with every finding, now that all are decoded, where the numbers could not tell."""
        for dataset in self._datasets:
            found = self.found.get(dataset.name)
            if found and not found.certain and (theirs := dataset.open()) is not None:
                self.found[dataset.name] = find_repeats(
                    self._ours(dataset, numbers_only=False), theirs, found
                )

    def _ours(self, dataset: StoredDataset, *, numbers_only: bool) -> Cases:
        features = [
            (column, finding)
            for column, finding in self._state.features
            if finding.name in dataset.features and not (numbers_only and finding.options)
        ]
        return self._state.cases(features, np.arange(len(self._state.table)), by_column=True)
