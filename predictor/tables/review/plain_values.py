"""Finds the values whose meaning needs no question, in a known finding's column or an ordinary one."""

from collections.abc import Collection

from predictor.clinical.finding import Finding
from predictor.tables.cells.vocabulary import may_be_mujer
from predictor.tables.codebook.columns import spelt_meaning
from predictor.tables.codebook.record import BLANK
from predictor.tables.review.state import ColumnState, ReviewState


def plain_meanings(finding: Finding, header: str, keys: Collection[str]) -> dict[str, str]:
    """Returns the values that spell out their meaning, less those that the other values put in doubt."""
    plain = {key: name for key in keys if (name := spelt_meaning(finding, header, key))}
    if finding.kind != "boolean":
        return {key: name for key, name in plain.items() if not (key == "m" and may_be_mujer(keys))}
    if is_tick(keys):
        return dict.fromkeys(keys, "yes")
    if {"t", "f"} <= set(keys) and "yes" not in plain.values():
        plain["t"] = "yes"
    if not {"yes", "no"} <= set(plain.values()):  # "none" may then be the word for one of them
        plain.pop("none", None)
    if "no" not in plain.values() and "2" in keys:  # beside 2, 1 need not be yes
        plain.pop("1", None)
    return plain


def is_tick(keys: Collection[str]) -> bool:
    """Returns whether a column has one mark only. Beside a tick, a cross would mean no."""
    return "".join(keys) in ("x", "✓", "✔")


def ask_about_blanks(state: ReviewState, column: ColumnState) -> dict[str, str]:
    """Asks whether an empty cell in a column of ticks means no, and returns that meaning."""
    message = "This column is either ticked or empty. Does an empty cell mean no?"
    state.offer_to_leave_out("blanks", column, message, {"no": "An empty cell means no"}, "no")
    return {BLANK: "no"}
