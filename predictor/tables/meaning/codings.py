"""What the words or codes in a known category's column mean."""

from collections.abc import Mapping, Sequence

from predictor.clinical.finding import Finding
from predictor.clinical.known import UCI_CODES
from predictor.tables.answers import MISSING
from predictor.tables.cells import words
from predictor.tables.cells.headers import split_unit
from predictor.tables.cells.vocabulary import AS_UCI_MEANT, is_asymptomatic, likely_meaning, spelt_meanings
from predictor.tables.meaning import evidence
from predictor.tables.meaning.draft import NOT_RECORDED_OPTION, Draft, Study
from predictor.tables.meaning.evidence import Match
from predictor.tables.meaning.measurements import is_known
from predictor.tables.problems import listed, quoted

_RARE = 0.05
_TWO_READINGS = (
    "“Asymptomatic” has two readings. A hospital means no pain by it. Public files copied UCI's labels, in "
    "which it stands for typical angina, “typical” for none, and the middle two are swapped."
)


def read_plain_words(study: Study) -> None:
    """What needs no outcome to read, so that it can bear witness on the outcome."""
    for draft, finding in _known_categories(study):
        draft.options = {option.name: option.label for option in finding.options} | NOT_RECORDED_OPTION
        draft.meanings = spelt_meanings(finding, draft.source, draft.values.keys)
        clear = draft.meanings.keys() == set(draft.values.keys)
        draft.coded = draft.coding(draft.meanings if clear else {}, _names(finding))


def settle_codings(study: Study, matches: Sequence[Match]) -> None:
    for draft, finding in _known_categories(study):
        topic = f"meaning.{finding.name}"
        given = study.given_meanings(draft, topic)
        matched, dataset = _matched(draft, finding, matches)
        guess, doubt = _weigh(study, draft, finding, matched, dataset)
        if doubt or f"{topic}:{draft.source}" in study.interview.answers.replies:
            message = (
                f"{doubt} What does each value mean as {quoted(finding.label)}? If the column is something "
            )
            study.ask_meanings(draft, topic, f"{message}else, make it an ordinary one.".strip(), guess, given)
        draft.meanings = guess | given
        if draft.meanings.keys() == set(draft.values.keys):
            draft.coded = draft.coding(draft.meanings, _names(finding))
        else:  # until then, each value stands for itself
            draft.coded = draft.coding({key: key for key in draft.values.keys}, draft.values.keys)
        if given and draft.meanings != guess:
            if evidence.disagree({key: name for key, name in given.items() if name != MISSING}, matched):
                grounds = f"differ from those of the same patients in {quoted(dataset)}"
                evidence.ask_to_overrule(study, draft, grounds)
            elif _trend(study, draft, finding, draft.meanings) < evidence.AGAINST:
                evidence.ask_to_overrule(study, draft, "put the least disease where the most is expected")
        if unrecorded := [
            quoted(draft.shown(key)) for key, name in draft.meanings.items() if name == MISSING
        ]:
            study.interview.note(draft.source, f"Read as not recorded: {listed(unrecorded)}.")


def _known_categories(study: Study) -> list[tuple[Draft, Finding]]:
    return [(draft, finding) for draft, finding in study.features if finding.options and is_known(finding)]


def _names(finding: Finding) -> list[str]:
    return [option.name for option in finding.options]


def _matched(draft: Draft, finding: Finding, matches: Sequence[Match]) -> tuple[dict[str, str], str]:
    for match in matches:
        if finding in match.cases.findings:
            stored = match.cases.values[:, match.cases.findings.index(finding)]
            if meanings := evidence.matched_meanings(draft, match, stored, _names(finding)):
                return meanings, match.dataset
    return {}, ""


def _weigh(
    study: Study, draft: Draft, finding: Finding, matched: dict[str, str], dataset: str
) -> tuple[dict[str, str], str]:
    """The best guess at the meanings, and the doubt of it, if any."""
    keys, plain = draft.values.keys, draft.meanings
    derived = f"The meanings come from the patients who are also in {quoted(dataset)}."
    if finding.name == "chest_pain" and any(map(is_asymptomatic, keys)):
        literal = plain | {key: "none" for key in keys if is_asymptomatic(key)}
        uci = {key: AS_UCI_MEANT.get(name, name) for key, name in literal.items()}
        for reading in (literal, uci):
            if matched and not evidence.disagree(reading, matched) and reading.keys() == set(keys):
                study.interview.note(draft.source, f"{_TWO_READINGS} {derived}")
                return reading, ""
        as_uci = _trend(study, draft, finding, uci) > max(1, _trend(study, draft, finding, literal))
        verdict = (
            "The disease rates suggest UCI's labels." if as_uci else "Nothing here suggests UCI's labels."
        )
        return _with_strays(
            draft, finding, uci if as_uci else literal
        ) | matched, f"{_TWO_READINGS} {verdict}"
    # Beside other codes, a 1 need not mean yes.
    if any(key.isdecimal() and key not in plain for key in keys) and not _rare(draft, set(keys) - set(plain)):
        plain = {key: name for key, name in plain.items() if not key.isdecimal()}
    if evidence.disagree(plain, matched):
        return (
            plain | matched,
            f"The values do not mean what they say for the patients also in {quoted(dataset)}.",
        )
    known = plain | matched
    if unclear := [quoted(draft.shown(key)) for key in keys if key not in known]:
        doubt = f"The file does not explain {listed(unclear)}."
        if matched or any(name != MISSING for name in plain.values()):
            return _with_strays(draft, finding, known), doubt
        guess = _with_strays(draft, finding, known | _convention(study, draft, finding))
        return guess, f"{doubt} Files differ in their codes, so check against your codebook."
    if matched.keys() - plain.keys():
        study.interview.note(draft.source, derived)
    elif not matched and finding.name != "sex" and _trend(study, draft, finding, known) < evidence.AGAINST:
        doubt = "Read as they stand, the values put the least disease where the most is expected."
        swap = finding.kind == "boolean" and all(key.lstrip("-").isdecimal() for key in keys)
        return (
            {key: {"yes": "no", "no": "yes"}.get(name, name) for key, name in known.items()} if swap else {}
        ), doubt
    return known, ""


def _rare(draft: Draft, keys: set[str]) -> bool:
    return draft.column.rows_with(keys) < _RARE * sum(draft.values.counts)


def _with_strays(draft: Draft, finding: Finding, known: dict[str, str]) -> dict[str, str]:
    """With a guess at misspellings, and with what is rare and fits nothing as not recorded."""
    guess = dict(known)
    for key in draft.values.keys:
        if key not in guess and (name := likely_meaning(finding.name, key)):
            guess[key] = name
    rest = set(draft.values.keys) - set(guess)
    unused = set(_names(finding)) - set(guess.values())
    if len(rest) == len(unused) == 1 and all(key.isdecimal() and key != "9" for key in draft.values.keys):
        return guess | {rest.pop(): unused.pop()}
    return guess | dict.fromkeys(rest, MISSING) if _rare(draft, rest) else guess


def _convention(study: Study, draft: Draft, finding: Finding) -> dict[str, str]:
    """The usual coding that has these codes, unless the data speak against it."""
    names, values = _names(finding), draft.values
    codes = [key for key in values.keys if key.isdecimal() and set(key) != {"9"}]
    if len(codes) == len(names):
        order = codes
    elif set(codes) <= set(usual := [str(code) for code in UCI_CODES.get(finding.name, (0, 1))]):
        order = usual
    else:
        return {}
    if finding.kind == "boolean" and order is codes:  # yes is the rarer
        order = sorted(codes, key=lambda code: -values.counts[values.keys.index(code)])
    elif finding.name == "sex" and order == ["1", "2"]:  # ISO 5218
        order = order[::-1]
    forward, backward = (
        {code: name for code, name in zip(each, names, strict=True) if code in codes}
        for each in (order, order[::-1])
    )
    support = _height_trend(study, draft, finding, forward) or _trend(study, draft, finding, forward)
    if len(names) == 2:
        return backward if support < -2 else forward
    return forward if support > -1 else {}


def _height_trend(study: Study, draft: Draft, finding: Finding, meanings: Mapping[str, str]) -> float:
    """Men are the taller, which tells the sexes' codes apart better than disease does."""
    for other, _ in study.features if finding.name == "sex" else ():
        if words.squeezed(split_unit(other.source)[0]) in ("height", "heightcm", "length", "grosse"):
            male = draft.coding(meanings, _names(finding))[draft.column.codes[study.sample]]
            return evidence.trend(other.by_row(study.sample), male)
    return 0


def _trend(study: Study, draft: Draft, finding: Finding, meanings: Mapping[str, str]) -> float:
    if (disease := study.disease) is None or finding.name not in evidence.RISKS:
        return 0
    codes = draft.coding(meanings, _names(finding))[draft.column.codes[study.sample]]
    return evidence.trend(evidence.risk_of(finding.name, codes), disease)
