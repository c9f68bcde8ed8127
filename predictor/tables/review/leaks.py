"""Asks about columns that would flatter a model by leaking the outcome, or that would mislead it."""

import math

import numpy as np

from predictor.clinical.cases import Floats, Ints
from predictor.clinical.finding import Finding
from predictor.tables.problems import quoted
from predictor.tables.review import evidence
from predictor.tables.review.roles import ENOUGH_TO_JUDGE
from predictor.tables.review.state import ColumnState, ReviewState

_BANDS = 20
_LOG_CHANCE = math.log(1e-7)
_PURITY = 20  # a giveaway errs this many times less often than a guess


def ask_about_leaks(state: ReviewState, label: ColumnState) -> None:
    rows = state.sample[~np.isnan(label.by_row(state.sample))]
    outcomes = label.by_row(rows).astype(np.int64)
    if len(np.unique(outcomes)) < 2:
        return
    for column, finding in state.features:
        # A finding that only steers the rules is never learned from, so it cannot leak.
        if finding.learnable and (reason := _describe_leak(state, finding, column.by_row(rows), outcomes)):
            message = (
                f"This column gives the outcome away: {reason}. If it is known only once the outcome is, a "
                "model that uses it looks better than it is."
            )
            if finding.name == "vessels":
                message += " Calcium on fluoroscopy is meant here, not narrowed vessels on the angiogram."
            keep = {"keep": "Keep it: it is known before the outcome"}
            state.offer_to_leave_out("leak", column, message, keep, because="It gives the outcome away.")


def ask_about_directions(state: ReviewState) -> None:
    """Asks about a number that runs the wrong way against a coronary outcome."""
    event = state.disease
    for column, finding in state.features:
        if finding.name not in ("st_depression", "max_heart_rate", "vessels"):
            continue
        values = column.by_row(state.sample)
        earlier = state.confirmed(column, finding)
        fewest = 0 if earlier and earlier.entry.negated else 2
        signed = finding.name == "st_depression" and (values < 0).sum() > max(fewest, (values > 0).sum())
        backwards = event is not None and evidence.trend(finding.direction * values, event) < -evidence.CLEAR
        if not signed and not backwards:
            continue
        usual = "rises" if finding.direction > 0 else "falls"
        message = f"Disease usually {usual} as {quoted(finding.label)} rises, but here it does the opposite."
        if signed:
            message = "Most of these numbers are negative, which would mean ST elevation."
        choices, because = {"keep": "The column is right"}, "It runs against what is known."
        if finding.name == "st_depression":
            choices["negate"] = "Depression is written as a negative number: change the sign"
        proposed = "negate" if signed else None
        if state.offer_to_leave_out("direction", column, message, choices, proposed, because) == "negate":
            column.read(
                finding, negated=True, treated_as_missing=(*column.entry.treated_as_missing, "impossible")
            )
            state.note(column.source, f"Signs changed. Any not {finding.limits} are not recorded.")


def ask_about_predicted_heart_rate(state: ReviewState) -> None:
    """Asks about a maximum heart rate that is 220 less the age, which reports print beside the real one."""
    columns = {finding.name: column for column, finding in state.features}
    if not (age := columns.get("age")) or not (rate := columns.get("max_heart_rate")):
        return
    gaps = np.abs(age.by_row(state.sample) + rate.by_row(state.sample) - 220)
    gaps = gaps[~np.isnan(gaps)]
    if len(gaps) >= ENOUGH_TO_JUDGE and (gaps <= 1).mean() > 0.8:
        message = "This is 220 less the age: the predicted maximum heart rate, not the one that was achieved."
        keep = {"keep": "It is the rate that was achieved"}
        state.offer_to_leave_out("predicted", rate, message, keep, because="It is predicted from age.")


def _describe_leak(state: ReviewState, finding: Finding, values: Floats, outcomes: Ints) -> str:
    """Says how a column gives the outcome away, or returns an empty string if it does not."""
    tally, ordered = _contingency_table(finding, values, outcomes, len(state.classes))
    sizes = tally.sum(axis=0)
    total, right = int(sizes.sum()), tally.max(axis=1).sum()
    guess_errors, rows_per_group = total - sizes.max(), total / tally.any(axis=1).sum()
    if total >= 20 and min(guess_errors, rows_per_group) >= 5 and _PURITY * (total - right) <= guess_errors:
        return f"alone, it tells the outcome of {right:,} of {total:,} rows"
    # One class may have a true hallmark among many classes, as may a known finding.
    if len(sizes) > 2 or (finding.known and finding.name != "vessels"):
        return ""
    groups, which = tally, "that share one of its values"
    if ordered:  # the rows up to, and from, each band; the last row of the tally is the missing ones
        groups = np.vstack([tally[:-1].cumsum(axis=0), tally[-2::-1].cumsum(axis=0), tally[-1:]])
        which = "at one end of its range, or without it"
    for group in sorted(groups.tolist(), key=sum, reverse=True):
        for event, (hits, size) in enumerate(zip(group, sizes.tolist(), strict=True)):
            count, share = sum(group), size / total
            if (
                hits >= size * (0.5 if ordered else 0.25)
                and _PURITY * (count - hits) <= count * (1 - share)
                and hits * math.log(share) < _LOG_CHANCE
                # Many honest findings rule a rare event out. Few rule it in.
                and (event == 1 or share <= 0.7)
            ):
                return f"of {count:,} rows {which}, {hits:,} are {quoted(state.classes[event])}"
    return ""


def _contingency_table(finding: Finding, values: Floats, outcomes: Ints, classes: int) -> tuple[Ints, bool]:
    """Counts the rows by value (or band of a number) and class, with the missing values last."""
    if finding.options:
        edges = np.arange(len(finding.options), dtype=float)
    else:
        recorded = np.sort(values[~np.isnan(values)])
        edges = np.unique(recorded)
        if len(edges) > _BANDS:
            edges = np.unique(recorded[np.arange(1, _BANDS + 1) * (len(recorded) - 1) // _BANDS])
    groups = np.searchsorted(edges, values)  # NaN sorts last
    tally = np.bincount(groups * classes + outcomes, minlength=(len(edges) + 1) * classes)
    return tally.reshape(-1, classes), not finding.options and len(edges) > 1
