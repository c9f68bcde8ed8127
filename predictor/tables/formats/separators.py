"""Which separator a text table uses.

CleverCSV chooses where several could be. It cannot be left to choose alone: it splits phrases at their spaces
and numbers at their decimal commas, and it takes a quarter of a second to import. So the marks that cannot be
the separator are set aside first. `test_separators.py` fails once the library needs none of this.
"""

import re

SEPARATORS = ("\t", ";", ",", "|", " ")  # the first wins a tie
_QUOTED = re.compile(r'"[^"]*"')
_SAMPLE_CHARACTERS = 6_000


def find_separator(lines: list[str]) -> str:
    """The one that gives the most regular table. Empty for a single column.

    It is judged on the last lines, which are past any title.
    """
    # What is in quotation marks says nothing of the separator, and may span lines.
    lines = _QUOTED.sub("x", "".join(lines)).replace('"', "").splitlines()
    if _has_spaced_header(lines):
        return " "
    one_header = bool(lines) and len(lines[0].split()) == 1 and not any(map(str.isdigit, "".join(lines[1:])))
    lines = [line.strip(" ") for line in lines[len(lines) // 3 :]]
    common = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) >= len(lines)]
    if " " in common and (one_header or not _may_be_spaces(common, lines)):
        common.remove(" ")
    if len(common) > 1:
        from clevercsv.consistency import ConsistencyDetector
        from clevercsv.dialect import SimpleDialect

        sample = re.sub(" +", " ", "\n".join(lines)[:_SAMPLE_CHARACTERS])
        dialects = {mark: SimpleDialect(mark, "", "") for mark in common}
        scores = ConsistencyDetector().compute_consistency_scores(sample, list(dialects.values()))
        return max(common, key=lambda mark: scores[dialects[mark]].Q or 0)
    return common[0] if common else ""


def _has_spaced_header(lines: list[str]) -> bool:
    """Whether spaces alone part a line as they do all below it. Other marks there are then within cells."""
    widths = [len(line.split()) for line in lines]
    top = next((at for at in range(len(lines), 0, -1) if widths[at - 1] != widths[-1]), 0)
    return 2 * top < len(lines) and widths[-1] > 2 and not set(lines[top]) & set(SEPARATORS[:-1])


def _may_be_spaces(marks: list[str], lines: list[str]) -> bool:
    """Spaces are usually within cells, so they are the separator only if nothing else can be."""
    if marks == [" "]:
        return 4 * sum(" " in line for line in lines) >= 3 * len(lines)
    not_a_decimal_comma = re.compile(r"(?<!\d),|,(?!\d)|,\d+,")
    return marks == [",", " "] and not any(map(not_a_decimal_comma.search, lines))
