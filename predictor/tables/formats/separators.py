"""Detects the separator of a delimited text file.

CleverCSV chooses when there are several candidates. Left to itself, it splits phrases at their spaces and
numbers at their decimal commas, and it takes a quarter of a second to import. So the characters that cannot
be the separator are ruled out first. `test_separators.py` fails once the library no longer needs this help.
"""

import re

SEPARATORS = ("\t", ";", ",", "|", " ")  # the first wins a tie
_QUOTED = re.compile(r'"[^"]*"')
_SAMPLE_CHARACTERS = 6_000


def find_separator(lines: list[str]) -> str:
    """Returns the separator that gives the most regular table, or nothing for a single column.

    Only the last two thirds of the lines are judged, so that a title does not count.
    """
    # What is in quotation marks says nothing of the separator, and may span lines.
    lines = _QUOTED.sub("x", "".join(lines)).replace('"', "").splitlines()
    if _has_spaced_header(lines):
        return " "
    one_column_of_words = (
        bool(lines) and len(lines[0].split()) == 1 and not any(map(str.isdigit, "".join(lines[1:])))
    )
    lines = [line.strip(" ") for line in lines[len(lines) // 3 :]]
    candidates = [each for each in SEPARATORS if 2 * sum(each in line for line in lines) >= len(lines)]
    if " " in candidates and (one_column_of_words or not _may_be_spaces(candidates, lines)):
        candidates.remove(" ")
    if len(candidates) > 1:
        from clevercsv.consistency import ConsistencyDetector
        from clevercsv.dialect import SimpleDialect

        sample = re.sub(" +", " ", "\n".join(lines)[:_SAMPLE_CHARACTERS])
        dialects = {each: SimpleDialect(each, "", "") for each in candidates}
        scores = ConsistencyDetector().compute_consistency_scores(sample, list(dialects.values()))
        return max(candidates, key=lambda each: scores[dialects[each]].Q or 0)
    return candidates[0] if candidates else ""


def _has_spaced_header(lines: list[str]) -> bool:
    """Tells whether a line with no separator but spaces has as many words as every line below it."""
    widths = [len(line.split()) for line in lines]
    top = next((at for at in range(len(lines), 0, -1) if widths[at - 1] != widths[-1]), 0)
    return 2 * top < len(lines) and widths[-1] > 2 and not set(lines[top]) & set(SEPARATORS[:-1])


def _may_be_spaces(candidates: list[str], lines: list[str]) -> bool:
    """Tells whether a space may be the separator. It is usually within cells, so nothing else must fit."""
    if candidates == [" "]:
        return 4 * sum(" " in line for line in lines) >= 3 * len(lines)
    not_a_decimal_comma = re.compile(r"(?<!\d),|,(?!\d)|,\d+,")
    return candidates == [",", " "] and not any(map(not_a_decimal_comma.search, lines))
