"""Finds coding mismatches: columns that are written in some other way than the codebook says.

This is the only place where a batch looks at a column as a whole. It never changes what a cell means. It only
withholds the cells that cannot be trusted beside the others: among 2s, a 1 need not be yes.
"""

from dataclasses import dataclass

import numpy as np

from predictor.clinical.cases import Bools
from predictor.tables import words
from predictor.tables.cells.vocabulary import ASYMPTOMATIC, is_asymptomatic, is_nines, may_be_mujer
from predictor.tables.codebook.columns import DecodedColumn, overruled_kinds
from predictor.tables.codebook.decoding import Decoded
from predictor.tables.codebook.record import MISSING
from predictor.tables.problems import Problem, listed, quoted

TOLERATED_SHARE = 0.1  # of a column's cells; more unknown codes than this are another coding, and not slips
_FEWEST_NUMBERS = 10  # to judge a column of numbers by
HOW_TO_CONFIRM = (
    "Correct the file, or have an admin upload a file like it under Datasets, confirm what its columns mean, "
    "and then choose that dataset's codebook."
)


@dataclass(frozen=True)
class Mismatch:
    problem: Problem
    withheld: Bools  # by spelling: the cells that show another coding, and those that it puts in doubt


def find_mismatches(decoded: Decoded) -> dict[str, Mismatch]:
    """Returns the mismatch of each column that has one, by the name of its finding."""
    found = {}
    for each in decoded.columns:
        if mismatch := _of_options(each) if each.finding.options else _of_numbers(each):
            why, withheld = mismatch
            found[each.finding.name] = Mismatch(Problem(None, each.column.source, why), withheld)
    return found


def _of_numbers(decoded: DecodedColumn) -> tuple[str, Bools] | None:
    """Withholds a column of grades, or one whose numbers are nearly all impossible.

    The few possible ones are then possible only by chance: a serum "Ca" of 2 is not two calcified vessels.
    """
    rows, missing, finding = decoded.numbers.rows, decoded.numbers.missing, decoded.finding
    if decoded.numbers.are_grades_of(finding) and not decoded.entry.unit:
        unit = finding.unit or next(iter(finding.conversions))
        why = (
            f"It seems to hold grades, not {unit}. If it does hold {unit}, name it “{finding.name} ({unit})”."
        )
        return why, ~missing
    wrong = decoded.faulty["impossible"] | (decoded.unread & ~decoded.faulty["ambiguous"])
    if not wrong.any() or rows(wrong) < max(_FEWEST_NUMBERS, (1 - TOLERATED_SHARE) * rows(~missing)):
        return None
    first = (decoded.faults() | decoded.remarks())[int(wrong.argmax())]
    why = f"Its cells cannot be read as {quoted(decoded.finding.label)}. {first}"
    return why, wrong | ~np.isnan(decoded.codes)


def _of_options(decoded: DecodedColumn) -> tuple[str, Bools] | None:
    """Withholds the codes or the words of a category where too many others are unknown or ambiguous."""
    finding, rows = decoded.finding, decoded.numbers.rows
    unknown, read = decoded.faulty["unreadable"], ~np.isnan(decoded.codes)
    if not unknown.any() and finding.name != "sex":
        return None
    keys = np.array([words.key(cell) for cell in decoded.column.spellings.tolist()], dtype=object)
    many = max(1, TOLERATED_SHARE * rows(~decoded.numbers.missing))
    codes = np.array([key.isdecimal() and not is_nines(key) for key in keys], dtype=bool) & (unknown | read)
    if rows(codes & unknown) > many or _outnumber_a_known_code(decoded, keys, codes & unknown, codes & read):
        shown, names = sorted(set(keys[codes])), [option.name for option in finding.options]
        why = f"It is in codes ({listed(shown)}), which are never guessed."
        return f"{why} The words for {quoted(finding.label)} are {listed(names)}.", codes
    if rows(unknown & ~codes) > many and "word" in overruled_kinds(decoded.entry, finding):
        others = listed([quoted(key) for key in sorted(set(keys[unknown & ~codes]))])
        why = f"Its words were confirmed in a sense of their own, but not {others}."
        return why, (unknown | read) & ~codes
    # UCI's labels have no other word for no pain.
    if finding.name == "chest_pain" and not (decoded.codes == 0).any():
        doubtful = unknown & np.array(list(map(is_asymptomatic, keys)), dtype=bool)
        if rows(doubtful) > many:
            return f"Its words are in doubt. {ASYMPTOMATIC}", doubtful | read
    if finding.name == "sex" and "m" not in decoded.entry.meanings and may_be_mujer(set(keys)):
        return "Beside “H” or “V”, “M” may be mujer. Write female or male.", keys == "m"
    return None


def _outnumber_a_known_code(decoded: DecodedColumn, keys: np.ndarray, unknown: Bools, known: Bools) -> bool:
    """Returns whether unknown codes are commoner than a known one, as when 1 and 2 replace 0 and 1."""
    if not unknown.any() or not known.any():
        return False
    rows, meanings = decoded.numbers.rows, decoded.entry.meanings
    confirmed = [key for key, meaning in meanings.items() if key.isdecimal() and meaning != MISSING]
    expected = len(confirmed or decoded.finding.options)
    counts = [rows(keys == key) for key in set(keys[known])]
    rarest = min(counts) if len(counts) >= expected else 0
    # A single cell is a slip, unless it carries on the run of the others.
    in_a_run = np.ptp(keys[known | unknown].astype(float)) < expected
    return rows(unknown) > rarest and bool(rows(unknown) > 1 or in_a_run)
