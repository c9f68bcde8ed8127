"""A version is compared with the live one on patients that neither was fitted to.

Two AUCs from two datasets say little, as one may have had the easier patients. So both versions score the
new one's held-out patients, and the difference is taken patient by patient.
"""

from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.learning.recalibration import Calibration
from predictor.learning.validation import auc
from predictor.learning.validation.evaluation import ruled_out
from predictor.learning.validation.report import RuledOut
from predictor.models import Dataset, Version
from predictor.services.datasets import datasets
from predictor.services.errors import Refused
from predictor.services.evaluation import unseen_patients
from predictor.services.versions import serving
from predictor.services.versions.held_out import NO_BAND, HeldOutScores

MOST_PATIENTS = 20_000  # an admin is waiting, and more would hardly narrow the interval
MEASURES = {"auc": "AUC", "brier": "Brier score"}
# Dealing the same patients into other folds moves either figure by about this much.
LEAST_GAP = {"auc": 0.01, "brier": 0.005}
NOBODY = (
    "There are too few held-out patients that the live version has not seen, so the two cannot be compared."
)


@dataclass(frozen=True)
class PairedDifference:
    # Recalibration is meant to mend the probabilities and not the ranking,
    # so there the error of the probabilities is compared.
    measure: Literal["auc", "brier"]
    patients: int
    version: float
    live: float
    difference: float  # the version's less the live one's
    interval: list[float]  # 95%
    overlap_known: bool = True  # False if the live version may have been trained on some of them


@dataclass(frozen=True)
class Comparison:
    live_version: int
    difference: PairedDifference | None
    why_none: str = ""
    # Those whom each called "unlikely" among the same patients, as "version" and "live", if that is known.
    ruled_out: dict[str, RuledOut] | None = None

    @property
    def verdict(self) -> Literal["better", "worse", "no_clear_difference", "not_compared"]:
        if not (found := self.difference):
            return "not_compared"
        low, high = found.interval
        if low <= 0 <= high or abs(found.difference) < LEAST_GAP[found.measure]:
            return "no_clear_difference"
        return "better" if (found.difference > 0) == (found.measure == "auc") else "worse"

    @property
    def summary(self) -> str:
        if not (found := self.difference):
            return self.why_none
        low, high = found.interval
        summary = (
            f"On {found.patients:,} patients that neither was fitted to, its {MEASURES[found.measure]} is "
            f"{found.version:.3f}, against {found.live:.3f} for version {self.live_version}: a difference of "
            f"{found.difference:+z.3f} (95% interval {low:+z.3f} to {high:+z.3f})."
        )
        if self.ruled_out:
            ours, theirs = self.ruled_out["version"], self.ruled_out["live"]
            summary += (
                f" It called {ours['cases']:,} of them “unlikely”, of whom {ours['with_disease']:,} had "
                f"disease, against {theirs['with_disease']:,} of {theirs['cases']:,} for version "
                f"{self.live_version}."
            )
        doubt = " Too little is recorded to be sure that none of them is among that version's cases."
        return summary if found.overlap_known else summary + doubt


def with_live(version: Version) -> Comparison | None:
    """Compares a version with the live one, if that is another. Each pair is worked out only once."""
    live = version.model.live_version
    if not live or live.pk == version.pk or live.obsolete or version.barred:
        return None
    if kept := next((each for each in stored(version) if each.live_version == live.number), None):
        return kept
    try:
        comparison = _compare(version, live)
    except Refused as refusal:  # a damaged live version must not keep a sound one out
        return Comparison(live.number, None, f"The two cannot be compared. {refusal}")
    version.comparisons[str(live.number)] = asdict(comparison)
    version.save(update_fields=["comparisons"])
    return comparison


def stored(version: Version) -> list[Comparison]:
    """Returns its comparisons with each version that was live while it was looked at or made live."""
    return [
        Comparison(**kept | {"difference": kept["difference"] and PairedDifference(**kept["difference"])})
        for kept in version.comparisons.values()
    ]


def _compare(version: Version, live: Version) -> Comparison:
    same_ranking = version.original == live.original
    if same_ranking and not version.calibration_dataset_id:
        return Comparison(
            live.number,
            None,
            "It has the same cases as the live version. Only outcomes from your own patients can "
            "show whose estimates suit them better.",
        )
    held_out = HeldOutScores.of(version)
    if held_out is None or version.outcome.classes != live.outcome.classes:
        return Comparison(live.number, None, NOBODY)
    held_out = held_out.sample(MOST_PATIENTS)
    outcomes, theirs, their_bands, overlap_known = _live_scores(live, held_out)
    both = ~np.isnan(theirs[:, 0])
    paired = _brier_difference if same_ranking else _auc_difference
    found = paired(outcomes[both], held_out.probabilities[both], theirs[both]) if both.any() else None
    if found is None:
        return Comparison(live.number, None, NOBODY)
    missed = None
    if held_out.bands is not None and (their_bands[both] != NO_BAND).all():
        by_version = {"version": held_out.bands, "live": their_bands}
        missed = {whose: ruled_out(outcomes[both] == 1, bands[both]) for whose, bands in by_version.items()}
    return Comparison(live.number, replace(found, overlap_known=overlap_known), ruled_out=missed)


def _live_scores(live: Version, held_out: HeldOutScores) -> tuple[Ints, Floats, Ints, bool]:
    """Returns the outcomes, and the live version's probabilities and bands where it has fair ones."""
    outcomes = np.zeros(len(held_out.rows), np.int64)
    theirs = np.full_like(held_out.probabilities, np.nan)
    bands = np.full(len(outcomes), NO_BAND)
    scorer = serving.load(live).scorer
    overlap_known = True
    for dataset in Dataset.objects.filter(pk__in=np.unique(held_out.datasets).tolist()):
        here = np.flatnonzero(held_out.datasets == dataset.pk)
        rows = held_out.rows[here]
        cases = datasets.cases_of(dataset).rows(rows)
        outcomes[here] = cases.recode([], live.outcome.classes).outcomes
        if dataset in live.seen_datasets:
            theirs[here], bands[here] = _held_out_scores(live, dataset, rows)
            continue
        new, known = unseen_patients.new_rows(live.seen_datasets, dataset)
        overlap_known &= known
        values = scorer.columns(cases.findings, cases.values)
        if (scorable := new[rows] & scorer.scorable(values)).any():
            results = scorer.score(values[scorable])
            theirs[here[scorable]], bands[here[scorable]] = results.scores.probabilities, results.diagnoses
    return outcomes, theirs, bands, overlap_known


def _held_out_scores(version: Version, dataset: Dataset, rows: Ints) -> tuple[Floats | float, Ints | int]:
    """Returns the out-of-fold scores of patients that the version learned from, which are fair."""
    # A version that was fitted to another dataset keeps only that dataset's scores.
    source = version.original if version.calibration_dataset not in (None, dataset) else version
    if not (held_out := HeldOutScores.of(source)):
        return np.nan, NO_BAND
    (scores, bands), line = held_out.of_rows(dataset.pk, rows), version.calibration
    if line and (version.prevalence or source != version):  # onto the scale of its other scores
        return Calibration(line["intercept"], line["slope"]).apply(scores), NO_BAND
    return scores, bands


def _auc_difference(outcomes: Ints, ours: Floats, theirs: Floats) -> PairedDifference | None:
    found = auc.difference(outcomes, ours, theirs)
    if found is None:
        return None
    return PairedDifference(
        "auc", len(outcomes), found["first"], found["second"], found["difference"], found["interval"]
    )


def _brier_difference(outcomes: Ints, ours: Floats, theirs: Floats) -> PairedDifference | None:
    if auc.minority_size(np.bincount(outcomes)) < auc.FEWEST_OF_A_CLASS:
        return None
    our_errors, their_errors = ((each[:, 1] - outcomes) ** 2 for each in (ours, theirs))
    gaps = our_errors - their_errors
    gap, margin = float(gaps.mean()), 1.96 * float(gaps.std(ddof=1)) / len(gaps) ** 0.5
    return PairedDifference(
        "brier",
        len(gaps),
        float(our_errors.mean()),
        float(their_errors.mean()),
        gap,
        [gap - margin, gap + margin],
    )
